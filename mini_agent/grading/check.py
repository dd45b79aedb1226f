"""What a check is. It returns what the program did wrong, or nothing if it did right."""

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
