"""A stand-in model on loopback, and ways to run a stage against it."""

import asyncio
import io
import json
import os
import subprocess
import time
from pathlib import Path

import pptx
import warm
import xlsxwriter

from mini_agent.cli.stages import STAGES
from mini_agent.demo import phone, samples, scenario
from mini_agent.documents import overview
from mini_agent.model import scripted
from mini_agent.model.loopback import Server

ROOT = Path(__file__).parent.parent
BARE = {f"bare {path.name[:3]}": path.stem for path in ROOT.glob("v0?_*.py")} | {"v01": "v01_agent"}
NO_OBJECTION = {"objections": [], "broken_rules": []}
OUR_VARIABLES = ("OPENAI_", "AGENT_", "LLAMA_", "TELEGRAM_")


def act(tool, **arguments):
    return {"thought": f"Using {tool}.", "action": {"tool": tool, **arguments}}


def finish(answer="All done."):
    return act("finish", answer=answer)


def raw(finish_reason="stop", **message):
    """A whole HTTP reply, for what `act` cannot say."""
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}


def failure(status, message):
    return status, {"error": {"message": message}}


class FakeModel:
    """Gives its replies in order, and the last one for ever. A callable is given the request."""

    def __init__(self):
        self.replies, self.requests, self.keys = [finish()], [], []
        self.reviews, self.verdicts = [], [NO_OBJECTION]  # the meaning check's, kept apart
        self.server = Server(self.respond)
        self.url = self.server.url

    def will(self, *replies):
        self.replies = list(replies)

    def respond(self, http):
        assert http.headers["Content-Type"] == "application/json"
        request = json.loads(http.body)
        if "broken_rules" in str(request["messages"][0]["content"]):
            self.reviews.append(request)
            replies = self.verdicts
        else:
            self.requests.append(request)
            self.keys.append(http.headers["Authorization"])
            replies = self.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, tuple) else (200, scripted.completion(request, reply))

    @property
    def last_message(self):
        return said(self.requests[-1]["messages"][-1])


def said(message):
    """Its content, without the view of the folder that comes with a task."""
    content = message["content"]
    return content.partition(overview.OPENING)[0] if isinstance(content, str) else content


def search_path(root):
    return os.pathsep.join([str(root), str(root / "further")])


def environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(OUR_VARIABLES)}
    return inherited | {"PYTHONPATH": search_path(ROOT), "COLUMNS": "200"} | variables


class Shell:
    """Runs real processes in a scratch folder. Most are forks: see `warm`."""

    def __init__(self, work, home, url, root=ROOT):
        self.work, self.root = work, root
        self.env = environment(AGENT_HOME=str(home), OPENAI_BASE_URL=url, AGENT_MODEL="fake")
        self.env["PYTHONPATH"] = search_path(root)

    def start(self, target, *args, env=None, **options):
        """`target` is a stage, such as "v03" or "bare v03"; "cli"; or a script."""
        entry = ["-m", "mini_agent"] if target == "cli" else [target]
        if target in BARE:
            entry = [self.root / f"{BARE[target]}.py"]
        elif target in ("v02", "v03", "v04"):
            entry = ["-m", "mini_agent", "--stage", target]
        elif target in STAGES:
            entry = [self.root / f"further/{STAGES[target]}.py"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = pipes | {"encoding": "utf-8", "cwd": self.work} | options
        options.setdefault(
            "cold", target not in (*STAGES, *BARE, "cli")
        )  # a script may hide a library
        return warm.python(*entry, *args, env=self.env | (env or {}), **options)

    def run(self, target, *args, stdin="", **options):
        return finished(self.start(target, *args, **options), stdin)


def finished(process, stdin=""):
    try:
        out, err = process.communicate(stdin, timeout=120)
    finally:
        process.kill()
    done = subprocess.CompletedProcess(process.args, process.returncode, out, err)
    done.text = (out or "") + (err or "")
    assert "Traceback" not in done.text, done.text
    return done


class Service:
    """A shell as a real process that can be killed and started again, logging to one file."""

    def __init__(self, shell, *command, **env):
        self.shell, self.command, self.env = shell, command, {"AGENT_LOG_LEVEL": "DEBUG"} | env
        self.log = shell.work.parent / "service.log"
        self.process = None

    def start(self, *flags, ready):
        self.log.touch()
        before = self.logged().count(ready)
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = self.shell.start("cli", *self.command, *flags, env=self.env, **streams)
        wait_for(lambda: self.logged().count(ready) > before or self.process.poll() is not None)
        assert self.process.poll() is None, self.logged()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def logged(self):
        return self.log.read_text(encoding="utf-8", errors="replace")

    def stored(self):
        home = Path(self.shell.env["AGENT_HOME"])
        return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def job_for_uploads(folder):
    """The Chinese half-year job: its files, and flags for a script that looks in downloads/."""
    play = scenario.prepare("v04", "zh", folder)
    (folder / "script.json").write_text(phone.for_uploads(play), encoding="utf-8")
    words = samples.LANGUAGES["zh"]
    names = (words.workbook, words.report, words.locked, words.export)
    files = [(Path(name).name, (folder / name).read_bytes()) for name in names]
    return play.task, files, ["--model", f"script:{folder / 'script.json'}"]


def deck_total(data):
    shapes = [
        shape for slide in pptx.Presentation(io.BytesIO(data)).slides for shape in slide.shapes
    ]
    chart = next(shape.chart for shape in shapes if getattr(shape, "has_chart", False))
    return sum(sum(series.values) for series in chart.plots[0].series)


TOTAL = sum(filter(None, sum(samples.SALES, samples.LATE)))


def events_of(agent, task="Do it."):
    async def collect():
        return [event.to_dict() async for event in agent.run(task)]

    return asyncio.run(collect())


def observations(events):
    return [event for event in events if event["type"] == "observation"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def workbook(**sheets):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()
