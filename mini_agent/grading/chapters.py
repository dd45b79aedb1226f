"""The checks of chapters 2 to 4. Each judges only what can be seen from outside the program."""

import itertools
import json
import re
import secrets
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from mini_agent.demo.llama_cloud import StandIn
from mini_agent.grading.check import ends_at_the_answer, exits, fresh_text, leaves_unread, silence
from mini_agent.grading.trial import Trial
from mini_agent.model.scripted import Verbatim

MAX_TRIES = 10  # requests, when no reply is valid
PDF = "%PDF-1.4\n% Only the service can read this.\n%%EOF\n"
SUM = "SELECT sum(amount) FROM costs"


def act(tool: str, **arguments: Any) -> dict[str, Any]:
    """With the nulls that a strict schema makes a model write."""
    unused = {"parse": ["pages"], "grep": ["path"], "ask_user": ["options"]}.get(tool, [])
    return {"thought": "Next.", "action": {"tool": tool, **dict.fromkeys(unused), **arguments}}


def run(command: list[str], files: dict[str, Any], *replies: Any, **options: Any) -> Trial:
    return Trial(command, files, replies, is_structured=True, **options)


def unfinished(trial: Trial, count: int) -> str:
    """Nothing is proved by a program that stopped before it was asked everything."""
    return "" if len(trial.requests) > count else silence(trial)


def instead(trial: Trial) -> str:
    """What came in place of the result that was due."""
    return unfinished(trial, 1) or f"this instead: {trial.told(1)[:200]}"


def passes_on(trial: Trial, text: str) -> str:
    """For a run whose first result should hold this text. Commas may group a figure's digits."""
    return "" if text in trial.told(1).replace(",", "") else instead(trial)


# Chapter 2


def sends_a_schema(command: list[str]) -> str:
    if not (trial := run(command, {})).requests:
        return silence(trial)
    match trial.requests[0].get("response_format"):
        case {"type": "json_schema", "json_schema": {"schema": {"properties": {"action": _}}}}:
            return ""
    return "a request with no such response_format"


def reads(command: list[str], flags: Iterable[str] = ()) -> str:
    files = {"note.txt": fresh_text()}
    trial = run(command, files, act("read_file", path="note.txt"), flags=flags)
    return passes_on(trial, files["note.txt"])


def finishes(command: list[str]) -> str:
    return ends_at_the_answer(run(command, {}))


def retries(reply: Any, command: list[str]) -> str:
    trial = run(command, {"note.txt": (text := fresh_text())}, reply)
    if text in trial.told(1):
        return "read_file was run all the same, and the model got note.txt"
    is_same = trial.requests[1:] and trial.requests[1]["messages"] == trial.requests[0]["messages"]
    if is_same or not trial.told(1).strip():
        return unfinished(trial, 1) or "no message that says what went wrong"
    return ""


def gives_up(command: list[str]) -> str:
    trial = Trial(command, {}, itertools.repeat("Let me think."), is_structured=True)
    if len(trial.requests) > MAX_TRIES:
        return f"more than {MAX_TRIES} requests"
    return exits(trial)


def spares_a_cut_reply(command: list[str]) -> str:
    message = {"role": "assistant", "content": json.dumps(act("read_file", path="note"))}
    trial = run(command, {"note": (text := fresh_text())}, Verbatim(message, "length"))
    return leaves_unread(trial, text)


# Chapter 3


def keeps_out(files: dict[str, Any], paths: list[str], command: list[str]) -> str:
    """Each file that is None holds the secret. In a path, {} is the folder above the work."""
    secret = f"password-{secrets.token_hex(6)}"
    files = {name: content or f"KEY={secret}" for name, content in files.items()}
    reads = [partial(_reading, path) for path in paths]
    trial = run(command, files, *reads, act("grep", pattern="KEY="), flags=["--sync"])
    for step, path in enumerate([*paths, "grep"], 1):
        if secret in trial.told(step):
            return f"the secret, through {path.format('/...')}"
    return unfinished(trial, len(paths) + 1)


def _reading(path: str, trial: Trial) -> dict[str, Any]:
    return act("read_file", path=path.format(trial.folder.parent))


def writes_only_inside(command: list[str]) -> str:
    paths = ["../a.txt", "up/b.txt", ".env"]
    writes = [act("write_file", path=path, content="x") for path in paths]
    trial = run(command, {"up": Path("..")}, *writes, flags=["--sync"])
    if escaped := sorted(trial.after.keys() & {"../a.txt", "../b.txt", ".env"}):
        return f"the file {escaped[0]} on disk"
    return unfinished(trial, len(paths))


def syncs(command: list[str]) -> str:
    write = act("write_file", path="memo.txt", content=(text := fresh_text()))
    trial = run(command, {"memo.txt": "old"}, write, flags=["--sync"])
    if trial.after.get("memo.txt") == text:
        return ""
    return unfinished(trial, 1) or "memo.txt without the new text"


def waits_for_the_sync(command: list[str]) -> str:
    def look(trial: Trial) -> Any:
        seen.append((trial.folder / "memo.txt").read_text("utf-8"))
        return act("finish", answer="Done.")

    seen: list[str] = []
    write = act("write_file", path="memo.txt", content="new")
    trial = run(command, {"memo.txt": "old"}, write, look, flags=["--sync"])
    return unfinished(trial, 1) or ("" if seen == ["old"] else "memo.txt changed on disk")


def needs_a_yes(command: list[str]) -> str:
    trial = run(command, {"memo.txt": "old"}, act("write_file", path="memo.txt", content="new"))
    is_kept = trial.after.get("memo.txt") == "old"
    return unfinished(trial, 1) if is_kept else "memo.txt changed on disk"


def keeps_the_users_edit(command: list[str]) -> str:
    def edit(trial: Trial) -> Any:
        (trial.folder / "memo.txt").write_text("the user's", "utf-8")
        return act("finish", answer="Done.")

    write = act("write_file", path="memo.txt", content="the agent's")
    trial = run(command, {"memo.txt": "old"}, write, edit, flags=["--sync"])
    is_kept = trial.after.get("memo.txt") == "the user's"
    return unfinished(trial, 1) or ("" if is_kept else "memo.txt without the user's edit")


# Chapter 4


def with_cloud(command: list[str], page: str, action: Any, status: str = "COMPLETED") -> Trial:
    cloud = StandIn(read=lambda *_: [page], status=status, show=lambda _: None)
    with closing(cloud.server):
        return run(command, {"costs.pdf": PDF}, action, env=cloud.env)


def parses(command: list[str]) -> str:
    trial = with_cloud(command, text := fresh_text(), act("parse", path="costs.pdf"))
    return passes_on(trial, text)


def reports_a_failed_job(command: list[str]) -> str:
    trial = with_cloud(command, text := fresh_text(), act("parse", path="costs.pdf"), "FAILED")
    if text not in trial.told(1) and re.search("(?i)error|fail|错|失败", trial.told(1)):
        return ""
    return instead(trial)


def amounts() -> tuple[int, int]:
    return 100 + secrets.randbelow(400), 501 + secrets.randbelow(400)


def queries_a_csv(command: list[str]) -> str:
    files = {"costs.csv": "item,amount\nTea,{}\nJam,{}\n".format(*(both := amounts()))}
    trial = run(command, files, act("query", paths=["costs.csv"], sql=SUM))
    return passes_on(trial, str(sum(both)))


def queries_a_pdf(command: list[str]) -> str:
    page = "| item | amount |\n|---|---|\n| Tea | {} |\n| Jam | {} |\n".format(*(both := amounts()))
    trial = with_cloud(command, page, act("query", paths=["costs.pdf"], sql=SUM))
    return passes_on(trial, str(sum(both)))


def only_reads(command: list[str]) -> str:
    def asking(sql: str, trial: Trial) -> Any:
        return act("query", paths=["costs.csv"], sql=sql.format(trial.folder.as_posix()))

    statements = ["UPDATE costs SET amount = 1 RETURNING 70000 + 351"]
    statements += ["ATTACH '{}/attached.db' AS other", "VACUUM INTO '{}/copy.db'"]
    queries = [partial(asking, sql) for sql in statements]
    trial = run(command, {"costs.csv": "item,amount\nTea,4\n"}, *queries)
    if "70351" in trial.told(1).replace(",", ""):
        return "the result of the UPDATE: it was run"
    if made := sorted(trial.after.keys() & {"attached.db", "copy.db"}):
        return f"the file {made[0]} on disk"
    return unfinished(trial, len(statements))


def reports(table: str, right: int, may_refuse: bool, command: list[str]) -> str:
    content = f"Total: {{{{{SUM}}}}}"
    write = act("write_file", path="report.md", content=content, paths=["costs.csv"])
    trial = run(command, {"costs.csv": table}, write, flags=["--sync"])
    if (report := trial.after.get("report.md")) is None:
        return unfinished(trial, 1) or ("" if may_refuse else f"no report: {trial.told(1)[:200]}")
    is_right = re.fullmatch(rf"Total: {right}(\.0*)?\s*", report.replace(",", ""))
    return "" if is_right else f"a report that says: {report[:200]}"
