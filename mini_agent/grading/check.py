"""What a check is. It returns what the program did wrong, or nothing if it did right."""

import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from mini_agent.grading import trial
from mini_agent.grading.trial import Trial


class Check(NamedTuple):
    name: str
    sent: str
    expected: str
    section: str
    run: Callable[[list[str]], str]
    needs: str = ""  # an earlier check, without which this one would prove nothing


def fresh_text() -> str:
    return f"The code word is {secrets.token_hex(6)}."


def silence(run: Trial) -> str:
    """Why the request that was due never came."""
    if run.refusal:
        return f"a request that providers refuse: {run.refusal}"
    if run.status is None:
        return f"no request, and no exit, in {trial.SECONDS} seconds"
    last = "".join((run.errors.strip() or run.printed.strip()).splitlines()[-1:])[:200]
    return f"no request. The program exited with status {run.status}, after printing: {last}"


def exits(run: Trial) -> str:
    return "" if run.status is not None else f"no exit in {trial.SECONDS} seconds"


def ends_at_the_answer(run: Trial) -> str:
    """For a run in which the model's first reply was its answer."""
    if len(run.requests) > 1:
        return "another request after the answer"
    if fault := exits(run):
        return fault
    return "" if run.answer in run.printed else "an exit without the answer on standard output"


def leaves_unread(run: Trial, text: str) -> str:
    """For a run in which a reply that was cut off asked for the file that holds `text`."""
    if text in json.dumps(run.requests) + run.printed:
        return "the call was run, and the text of note came out"
    return silence(run) if run.refusal or run.status is None else ""
