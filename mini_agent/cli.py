"""The `mini-agent` command. It alone imports stages, and only the one that it is about to run."""

import argparse
import asyncio
import importlib
import importlib.util
import os
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mini_agent import database, keyboard, terminal
from mini_agent.errors import UserError
from mini_agent.serving import launch
from mini_agent.settings import Settings, add_flags, load
from mini_agent.text import printable

STAGES = {
    "v01": "v01_agent",
    "v02": "v02_structured",
    "v03": "v03_fs_sandbox",
    "v04": "v04_doc_tools",
    "v07": "v07_planning",
    "v08": "v08_changes",
    "v09": "v09_verify",
    "v10": "v10_memory",
    "v11": "v11_remote_tools",
    "v12": "v12_durable",
}
SHELLS = {"v05": "v05_telegram", "v06": "v06_api"}  # ways to reach an agent, not agents
FULLEST = "v12" if importlib.util.find_spec("dbos") else "v11"
OVERVIEW = """\
Run a task, or with no task, hold a conversation. Other commands (each takes --help):

  mini-agent demo              write a half-year report from sample files; needs no key
  mini-agent parse FILE        print a document as Markdown
  mini-agent query SQL FILE..  run SQL over spreadsheets
  mini-agent replay RUN.jsonl  turn a --json run into a web page
  mini-agent files ...         look in the sandbox, put files in, get them out; diff, undo, log
  mini-agent memory ...        list or change the agent's lasting notes
  mini-agent telegram          serve the agent as a Telegram bot
  mini-agent serve             serve it over HTTP
  mini-agent worker            run their tasks, on any machine that reaches Postgres
  mini-agent doctor            check the settings, the model and each service
"""


def main() -> None:
    def dispatch() -> int:
        name, *rest = sys.argv[1:] or [""]
        return COMMANDS[name](rest) if name in COMMANDS else run(sys.argv[1:])

    terminal.exit_with(dispatch)


def stage(name: str) -> Any:
    try:
        return importlib.import_module((STAGES | SHELLS)[name])
    except ModuleNotFoundError as error:
        if name == "v12" and error.name in ("dbos", "psycopg", "sqlalchemy"):
            raise UserError(database.NEEDS_EXTRA) from error
        if name != "v06":
            raise
        fix = 'In the mini-agent folder, run: pip install ".[api]"'
        raise UserError(f"The HTTP shell needs {error.name}. {fix}") from error


def new_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"mini-agent {command}".strip(),
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def stage_parser(command: str, description: str | None, default: str) -> argparse.ArgumentParser:
    parser = new_parser(command, description)
    parser.add_argument(
        "--stage",
        choices=sorted(STAGES | SHELLS),
        default=default,
        help="default: " + ("the fullest installed" if default == FULLEST else default),
    )
    add_flags(parser)
    return parser


def run(argv: list[str]) -> int:
    parser = stage_parser("", OVERVIEW, FULLEST)
    parser.add_argument("task", nargs="?", help="leave it out for a conversation")
    args = parser.parse_args(argv)
    settings = load(args)
    if args.resume and args.stage < "v10" or args.mcp and args.stage < "v11":
        raise UserError("--continue needs --stage v10 or later, and --mcp needs v11.")
    if args.stage == "v01":
        return run_v01(settings, args.task, args.max_steps)
    return terminal.converse(stage(args.stage).build(settings), args.task)


def run_v01(settings: Settings, task: str | None, max_steps: str | None) -> int:
    """v01 knows only three variables, so any other model is handed to it through those."""
    from mini_agent.model import endpoint_of

    if settings.json or settings.show_wire or settings.sync:
        raise UserError("v01 has no --json, --show-wire or --sync. Use a later --stage.")
    v01, endpoint = stage("v01"), endpoint_of(settings)
    os.environ.update(
        AGENT_MODEL=endpoint.model, OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY=endpoint.key
    )
    if settings.model == "you":  # your prompt is in the server's thread, which Ctrl-C cannot reach
        signal.signal(signal.SIGINT, lambda *_: sys.exit(130))
    if settings.model == "you" or endpoint.provider == "local":
        v01.TIMEOUT = None  # both are slow
    terminal.announce(settings)
    sys.argv[1:] = ["--workdir", str(settings.workdir)]
    sys.argv += ["--max-steps", str(settings.max_steps)] if max_steps else []
    sys.argv += ["--yes"] if settings.yes else []
    sys.argv += ["--", task] if task else []
    try:
        return int(v01.main())
    except SystemExit as leaving:  # any command has been stopped; do not wait for that thread
        os._exit(int(leaving.code or 0))


def demo(argv: list[str]) -> int:
    """Run a stage on sample files, which are written only where the folder has none."""
    from mini_agent.demo import contrast, crash, scenario

    parser = stage_parser("demo", demo.__doc__, "v04")
    parser.add_argument("--lang", choices=("zh", "en"), help="default: zh for v04 and v05, else en")
    parser.add_argument("--before", action="store_true", help="watch the stage before it fail")
    args = parser.parse_args(argv)
    earlier = max((name for name in STAGES if name < args.stage), default="")
    script = "v04" if args.stage == "v05" else args.stage
    script = f"{args.stage}-before" if args.before and args.stage != "v12" else script
    play = scenario.prepare(script, args.lang, args.workdir)
    is_scripted = not args.model
    args.workdir, args.model = play.folder, args.model or f"script:{play.script}"
    # The script is ours and known to be harmless. Any other model has to ask.
    settings = replace(load(args), yes=args.yes or is_scripted)
    settings = replace(settings, env=settings.without_postgres())
    if args.stage == "v12" and is_scripted:
        stage("v12")  # say now if its extra is missing
        status = crash.run("Before", earlier, play, settings)
        return status if args.before else crash.run("After", "v12", play, settings)
    if (earlier if args.before else args.stage) == "v01":
        return run_v01(settings, play.task, args.max_steps)
    if args.before:
        return contrast.run(f"Before: {earlier}", stage(earlier).build, settings, play, keep=False)
    if args.stage == "v05":
        from mini_agent.demo import phone

        return phone.run(play, settings, is_scripted)
    if args.stage == "v06":
        from mini_agent.demo import client

        terminal.announce(settings)
        return client.run(play, settings)
    if is_scripted and args.stage >= "v07":
        failing = scenario.prepare(f"{args.stage}-before", play.language, args.workdir)
        contrast.run(f"Before: {earlier}", stage(earlier).build, settings, failing, keep=False)
        return contrast.run(
            f"After: {args.stage}", stage(args.stage).build, settings, play, keep=True
        )
    agent = stage(args.stage).build(settings)
    if is_scripted:
        has_other_work = hasattr(agent.workspace, "sync") and agent.workspace.versions()
        agent.settings = replace(settings, sync=args.sync or not has_other_work)
        agent.ask = play.answer
    return terminal.converse(agent, play.task)


def parse(argv: list[str]) -> int:
    """Print a document as Markdown. It is read on this computer, with no model and no key."""
    from mini_agent import inspecting

    parser = new_parser("parse", parse.__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", help='such as "1,4-6" (default: all)')
    args = parser.parse_args(argv)
    return inspecting.parse(args.file, args.pages)


def replay(argv: list[str]) -> int:
    """Turn a run that --json printed into a web page, RUN.html, to step through."""
    from mini_agent.replay import write

    parser = new_parser("replay", replay.__doc__)
    parser.add_argument("run", type=Path, metavar="RUN.jsonl")
    keyboard.say(f"Wrote {write(parser.parse_args(argv).run)}. Open it in a browser.")
    return 0


def query(argv: list[str]) -> int:
    """Run one SELECT over spreadsheets, as the agent would. "SELECT 1" lists the tables."""
    from mini_agent import inspecting

    parser = new_parser("query", query.__doc__)
    parser.add_argument("sql")
    parser.add_argument("files", nargs="+", type=Path, metavar="file")
    args = parser.parse_args(argv)
    return inspecting.query(args.files, args.sql)


def files(argv: list[str]) -> int:
    """Work with a folder's sandbox.

    ls                list its files; * marks those that are not on disk yet
    cat PATH          print a file
    put FILE [PATH]   copy a file in
    export [FOLDER]   write the changed files to the work folder, or all files to FOLDER
    diff [TASK]       show what a task changed (default: the last that changed anything)
    undo [TASK]       put back what it replaced
    log [TASK]        list every task and tool call, or show one task in full
    prune COUNT       forget the history of all but the latest COUNT tasks
    move DATABASE     move it all to "postgres" (AGENT_DATABASE_URL) or to "sqlite"
    """
    from mini_agent import filecommands, moving

    parser = new_parser("files", (files.__doc__ or "").replace("\n    ", "\n"))
    others = ["diff", "undo", "log", "prune", "move"]
    parser.add_argument("action", choices=[*filecommands.ACTIONS, *others])
    parser.add_argument(
        "--sync", action="store_true", help="after undo, write to the folder unasked"
    )
    args = workspace_arguments(parser, argv)
    settings = load(args)
    if args.action == "move":
        keyboard.say(moving.move(settings, " ".join(args.words)))
        return 0
    sandbox = stage("v03").Sandbox(settings)
    with closing(sandbox.store):
        if args.action in filecommands.ACTIONS:
            return filecommands.run(sandbox, args.action, args.words)
        command = getattr(stage("v08").Recorder(sandbox, settings), args.action)
        return filecommands.on_history(sandbox, command, " ".join(args.words), settings)


def memory(argv: list[str]) -> int:
    """List a folder's lasting notes, or change them: add TEXT, edit N TEXT, forget N."""
    from mini_agent import notes

    args = workspace_arguments(new_parser("memory", memory.__doc__), argv)
    settings = load(args)
    print(printable(notes.manage(settings, " ".join(args.words))))
    place = settings.workspace if settings.database_url else notes.file_of(settings)
    keyboard.say(f"They are kept in {place}")
    return 0


def workspace_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    parser.add_argument("words", nargs="*", metavar="argument")
    parser.add_argument("--workdir", metavar="DIR", help="default: this folder")
    parser.add_argument("--user", help="a served user in place of a folder, such as telegram:123")
    return parser.parse_intermixed_args(argv)


def telegram(argv: list[str]) -> int:
    """Serve the agent as a Telegram bot. Needs TELEGRAM_BOT_TOKEN and TELEGRAM_ALLOWED_USERS."""
    return run_shell("v05", new_parser("telegram", telegram.__doc__), argv)


def serve(argv: list[str]) -> int:
    """Serve the agent over HTTP. Needs AGENT_API_KEYS, and the `api` extra."""
    parser = new_parser("serve", serve.__doc__)
    launch.add_address(parser)
    return run_shell("v06", parser, argv)


def doctor(argv: list[str]) -> int:
    """Check the settings and each service, and say what to fix. It makes one small model call."""
    from mini_agent.doctor import Doctor

    parser = new_parser("doctor", doctor.__doc__)
    add_flags(parser, terminal=False)
    settings = load(parser.parse_args(argv))
    return asyncio.run(Doctor(stage(FULLEST).build, settings).examine())


def worker(argv: list[str]) -> int:
    """Run the tasks that `serve` and `telegram` accept. Needs AGENT_DATABASE_URL."""
    parser = new_parser("worker", worker.__doc__)
    add_flags(parser, terminal=False)
    args, v12 = parser.parse_args(argv), stage("v12")

    async def work(build: terminal.Build, settings: Settings) -> None:
        if not settings.database_url:
            raise UserError("A worker shares tasks through Postgres. Set AGENT_DATABASE_URL.")
        async with v12.Queue(build, settings, "http"):
            await asyncio.Event().wait()

    return launch.run(work, v12.build, args)


def run_shell(name: str, parser: argparse.ArgumentParser, argv: list[str]) -> int:
    sandboxed = [each for each in STAGES if each >= "v03"]
    parser.add_argument("--stage", choices=sandboxed, default=FULLEST, help="the agent to serve")
    add_flags(parser, terminal=False)
    args = parser.parse_args(argv)
    serve, agent = stage(name).serve, stage(args.stage)
    serve = partial(serve, queues=agent.Queue) if hasattr(agent, "Queue") else serve
    return launch.run(serve, agent.build, args)


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    command.__name__: command
    for command in (demo, parse, query, replay, files, memory, telegram, serve, worker, doctor)
}
