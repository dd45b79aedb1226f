"""The `mini-agent` command. Each subcommand's flags are here, and its work elsewhere."""

import argparse
import asyncio
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from mini_agent.cli.first_stage import run_v01
from mini_agent.cli.stages import FULLEST, SHELLS, STAGES, builder, is_durable, stage, usual
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.protocols import Build
from mini_agent.serving import launch
from mini_agent.settings import LANGUAGES, Settings, add_flags
from mini_agent.terminal import running
from mini_agent.text import printable

OVERVIEW = """\
Run a task, or with no task, hold a conversation. Other commands (each takes --help):

  mini-agent web               give it work in a browser, and review what it changed
  mini-agent demo              write a half-year report from sample files; needs no key
  mini-agent model             be the model for a program of your own; needs no key
  mini-agent grade -- CMD...   check which behaviours your own agent has
  mini-agent run FILE.py       run a saved job again; needs no key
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
        return COMMANDS[name](rest) if name in COMMANDS else task(sys.argv[1:])

    running.exit_with(dispatch)


def new_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    return running.new_parser(description, f"mini-agent {command}".strip())


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", choices=LANGUAGES, help="the language to speak to you")


def stage_parser(
    command: str, description: str | None, default: str | None
) -> argparse.ArgumentParser:
    parser = new_parser(command, description)
    parser.add_argument(
        "--stage",
        choices=sorted(STAGES | SHELLS),
        default=default,
        help=f"default: {default or 'the fullest'}",
    )
    add_flags(parser)
    return parser


def task(argv: list[str]) -> int:
    parser = stage_parser("", OVERVIEW, None)
    parser.add_argument("task", nargs="?", help="leave it out for a conversation")
    args = parser.parse_args(argv)
    settings = running.settings_for(args)
    args.stage = args.stage or usual(settings)
    if args.resume and args.stage < "v10" or args.mcp and args.stage < "v11":
        raise UserError("--continue needs --stage v10 or later, and --mcp needs v11.")
    if args.stage == "v01":
        return run_v01(settings, args.task, args.max_steps)
    return running.converse(builder(args.stage)(settings), args.task)


def run(argv: list[str]) -> int:
    """Run a saved job from the work folder, with no model."""
    from mini_agent.cli import jobs

    flag = (parser := new_parser("run", run.__doc__)).add_argument
    flag("file", metavar="FILE.py")
    flag("values", nargs="*", metavar="NAME=VALUE", help="for the job's `args`")
    flag("--workdir", metavar="DIR", help="default: this folder")
    flag("--sync", action="store_true", help="write its files to the folder without asking")
    add_language(parser)
    args = parser.parse_intermixed_args(argv)
    return jobs.run(running.settings_for(args), args.file, args.values)


def demo(argv: list[str]) -> int:
    """Run a stage on sample files, which are written only where the folder has none."""
    from mini_agent.cli import demos

    parser = stage_parser("demo", demo.__doc__, "v04")
    parser.add_argument("--step", action="store_true", help="wait for Enter after each round")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--before", action="store_true", help="watch the stage before it fail")
    kind("--recorded", action="store_true", help="v01 to v04: a recording of a real model")
    kind("--lab", action="store_true", help="v03: a planted instruction; v04: LlamaCloud's calls")
    return demos.run(parser.parse_args(argv))


def model(argv: list[str]) -> int:
    """Serve a model to a program of your own, on this computer, and show each request whole."""
    from mini_agent.cli import endpoint

    flag = (parser := new_parser("model", model.__doc__)).add_argument
    flag("--model", metavar="NAME", default="you", help="you (default), script:FILE, local[:FILE]")
    flag("--port", metavar="N", type=int, default=8765, help="default: 8765; 0 takes a free one")
    flag("--stand-ins", action="store_true", help="also play LlamaCloud, Telegram and its phone")
    flag("--record", metavar="FILE", help="save the replies as a script")
    flag("--json", action="store_true", help="print events, for `mini-agent replay`")
    add_language(parser)
    args = parser.parse_args(argv)
    endpoint.serve(running.settings_for(args), args.port, args.stand_ins)


def grade(argv: list[str]) -> int:
    """Run your own agent, in any language, against scripted models, and list its behaviours.

    It gets the task as its last argument, and finds OPENAI_BASE_URL, OPENAI_API_KEY and
    AGENT_MODEL set. It must offer the tool read_file(path), print its answer, and make at
    most 50 calls. The exit status is 0 if it has all the basic behaviours.

    With --stage, it is graded on that chapter, whose text gives the contract, and must miss
    no check. LlamaCloud and Telegram are played too.
    """
    from mini_agent.grading import report

    parser = new_parser("grade", (grade.__doc__ or "").replace("\n    ", "\n"))
    add_language(parser)
    chapters = ["v01", "v02", "v03", "v04", "v05"]
    parser.add_argument("--stage", choices=chapters, default="v01", help="the chapter to grade")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="as in: -- python my_agent.py")
    args = parser.parse_args(argv)
    running.settings_for(args)
    if not (command := args.command[args.command[:1] == ["--"] :]):
        raise UserError("Say what to run, as in: mini-agent grade -- python my_agent.py")
    return report.grade(command, args.stage)


def parse(argv: list[str]) -> int:
    """Print a document as Markdown. It is read on this computer, with no model and no key."""
    from mini_agent.cli import parse_and_query

    parser = new_parser("parse", parse.__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", help='such as "1,4-6" (default: all)')
    add_language(parser)
    args = parser.parse_args(argv)
    return parse_and_query.parse(args.file, args.pages)


def replay(argv: list[str]) -> int:
    """Turn a run that --json printed into a web page, RUN.html, to step through."""
    from mini_agent.cli.replay_page import write

    parser = new_parser("replay", replay.__doc__)
    parser.add_argument("run", type=Path, metavar="RUN.jsonl")
    add_language(parser)
    keyboard.say(f"Wrote {write(parser.parse_args(argv).run)}. Open it in a browser.")
    return 0


def query(argv: list[str]) -> int:
    """Run one SELECT over spreadsheets, as the agent would. "SELECT 1" lists the tables."""
    from mini_agent.cli import parse_and_query

    parser = new_parser("query", query.__doc__)
    parser.add_argument("sql")
    parser.add_argument("files", nargs="+", type=Path, metavar="file")
    add_language(parser)
    args = parser.parse_args(argv)
    return parse_and_query.query(args.files, args.sql)


def files(argv: list[str]) -> int:
    """Work with a folder's sandbox.

    ls                list its files; * marks those that are not on disk yet
    cat PATH          print a file
    put FILE [PATH]   copy a file in
    export [FOLDER]   write the changed files to the work folder, or all files to FOLDER
    diff [TASK]       show what a task changed (default: the last that changed anything)
    undo [TASK]       put back what it replaced
    log [TASK]        list every task and tool call, or show one task in full
    sources [TASK]    write a page that shows each of a task's figures beside its evidence
    prune COUNT       forget the history of all but the latest COUNT tasks
    move DATABASE     move it all to "postgres" (AGENT_DATABASE_URL) or to "sqlite"
    """
    from mini_agent.cli import filecommands
    from mini_agent.sandbox import Sandbox
    from mini_agent.workspace import transfer

    parser = new_parser("files", (files.__doc__ or "").replace("\n    ", "\n"))
    others = ["diff", "undo", "log", "prune", "move"]
    parser.add_argument("action", choices=[*filecommands.ACTIONS, *others])
    parser.add_argument(
        "--sync", action="store_true", help="after undo, write to the folder unasked"
    )
    args = workspace_arguments(parser, argv)
    settings = running.settings_for(args)
    if args.action == "move":
        keyboard.say(transfer.move(settings, " ".join(args.words)))
        return 0
    sandbox = Sandbox(settings)
    with closing(sandbox.store):
        if args.action in filecommands.ACTIONS:
            return filecommands.run(sandbox, args.action, args.words)
        command = getattr(stage("v08").Recorder(sandbox, settings), args.action)
        return filecommands.on_history(sandbox, command, " ".join(args.words), settings)


def memory(argv: list[str]) -> int:
    """List a folder's lasting notes, or change them: add TEXT, edit N TEXT, forget N."""
    from mini_agent.workspace import notes

    args = workspace_arguments(new_parser("memory", memory.__doc__), argv)
    settings = running.settings_for(args)
    print(printable(notes.manage(settings, " ".join(args.words))))
    place = settings.workspace if settings.database_url else notes.file_of(settings)
    keyboard.say(f"They are kept in {place}")
    return 0


def workspace_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    parser.add_argument("words", nargs="*", metavar="argument")
    parser.add_argument("--workdir", metavar="DIR", help="default: this folder")
    parser.add_argument("--user", help="a served user in place of a folder, such as telegram:123")
    add_language(parser)
    return parser.parse_intermixed_args(argv)


def telegram(argv: list[str]) -> int:
    """Serve the agent as a Telegram bot. Needs TELEGRAM_BOT_TOKEN and TELEGRAM_ALLOWED_USERS."""
    from mini_agent.serving.telegram_shell import serve

    return run_shell(serve, new_parser("telegram", telegram.__doc__), argv)


def serve(argv: list[str]) -> int:
    """Serve the agent over HTTP, to programs and as a page. Needs AGENT_API_KEYS."""
    from mini_agent.cli import browser

    parser = new_parser("serve", serve.__doc__)
    launch.add_address(parser)
    return run_shell(partial(stage("v06").serve, extend=browser.add_page), parser, argv)


def web(argv: list[str]) -> int:
    """Open a page on which to give it work in a folder. Only this computer can reach it."""
    from mini_agent.cli import browser

    flag = (parser := new_parser("web", web.__doc__)).add_argument
    flag("--port", metavar="N", type=int, help="default: 8600, or else a free one")
    flag("--no-browser", action="store_true", help="only print the address")
    add_flags(parser, terminal=False)
    args = parser.parse_args(argv, argparse.Namespace(host="127.0.0.1"))
    build = stage(usual(running.settings_for(args))).build
    return launch.run(partial(browser.serve, opens=not args.no_browser), build, args)


def doctor(argv: list[str]) -> int:
    """Check the settings and each service, and say what to fix. It calls the model."""
    from mini_agent.cli.checkup import Doctor

    parser = new_parser("doctor", doctor.__doc__)
    add_flags(parser, terminal=False)
    settings = running.settings_for(parser.parse_args(argv))
    return asyncio.run(Doctor(builder(FULLEST), settings).examine())


def worker(argv: list[str]) -> int:
    """Run the tasks that `serve` and `telegram` accept. Needs AGENT_DATABASE_URL."""
    parser = new_parser("worker", worker.__doc__)
    add_flags(parser, terminal=False)
    args, v12 = parser.parse_args(argv), stage("v12")

    async def work(build: Build, settings: Settings) -> None:
        if not settings.database_url:
            raise UserError("A worker shares tasks through Postgres. Set AGENT_DATABASE_URL.")
        async with v12.Queue(build, settings, "http"):
            await asyncio.Event().wait()

    return launch.run(work, builder(FULLEST), args)


def run_shell(serve: launch.Serve, parser: argparse.ArgumentParser, argv: list[str]) -> int:
    sandboxed = [each for each in STAGES if each >= "v03"]
    parser.add_argument("--stage", choices=sandboxed, help="the agent to serve")
    add_flags(parser, terminal=False)
    args = parser.parse_args(argv)
    args.stage = args.stage or usual(running.settings_for(args))
    if is_durable(args.stage):
        serve = partial(serve, queues=stage("v12").Queue)
    return launch.run(serve, builder(args.stage), args)


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    command.__name__: command
    for command in (run, demo, model, grade, parse, query, replay, files, memory)
    + (web, telegram, serve, worker, doctor)
}
