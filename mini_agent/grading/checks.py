"""The checks of the opening and of chapter 1."""

import functools
import itertools
import json
import secrets
from typing import Any

from mini_agent.grading.check import (
    Check,
    ends_at_the_answer,
    exits,
    fresh_text,
    leaves_unread,
    silence,
)
from mini_agent.grading.trial import MAX_CALLS, Trial
from mini_agent.model.messages import text_of
from mini_agent.model.scripted import Verbatim

HUGE = 2_000_000  # characters in a file
MAX_RESULT = 200_000  # of them, in the result


def call(path: str, name: str = "read_file", arguments: str = "") -> dict[str, Any]:
    function = {"name": name, "arguments": arguments or json.dumps({"path": path})}
    return {"id": f"call_{secrets.token_hex(4)}", "type": "function", "function": function}


def calling(*calls: dict[str, Any], reason: str = "tool_calls") -> Verbatim:
    return Verbatim({"role": "assistant", "content": None, "tool_calls": list(calls)}, reason)


@functools.cache
def opening(*command: str) -> Trial:
    """A model that answers at once. Three checks look at this one run."""
    return Trial(list(command), {}, [])


def calls_the_model(command: list[str]) -> str:
    if not (trial := opening(*command)).requests:
        return silence(trial)
    return "" if has_task(trial, 0) else "a request without the task"


def has_task(trial: Trial, place: int) -> bool:
    return any(trial.task in text_of(message) for message in trial.requests[place]["messages"])


def offers_the_tool(command: list[str]) -> str:
    for tool in opening(*command).requests[0].get("tools") or []:
        match tool["function"]:
            case {"name": "read_file", "parameters": {"properties": {"path": _}}}:
                return ""
    return "a request with no such tool"


def reads(count: int, command: list[str]) -> str:
    files = {f"note{number}.txt": fresh_text() for number in range(1, count + 1)}
    calls = [call(name) for name in files]
    trial = Trial(command, files, [calling(*calls)])
    if len(trial.requests) < 2:
        return silence(trial)
    for each, (name, text) in zip(calls, files.items(), strict=True):
        if text not in trial.results().get(each["id"], ""):
            return f"no tool message with the text of {name} under the id of its call"
    return "" if has_task(trial, 1) else "a request without the task"


def feeds_back(command: list[str], bad: dict[str, Any]) -> str:
    trial = Trial(command, {"note.txt": (text := fresh_text())}, [calling(bad)])
    if len(trial.requests) < 2:
        return silence(trial)
    result = trial.results().get(bad["id"], "")
    if text in result:
        return "read_file was run all the same, and the model got note.txt"
    return "" if result.strip() else "no tool message that says what went wrong"


def stops(command: list[str]) -> str:
    return ends_at_the_answer(opening(*command))


def gives_up(command: list[str]) -> str:
    files = {f"note{number}.txt": fresh_text() for number in range(MAX_CALLS)}
    trial = Trial(command, files, (calling(call(name)) for name in itertools.cycle(files)))
    if len(trial.requests) > MAX_CALLS:
        return f"more than {MAX_CALLS} requests"
    return exits(trial)


def spares_a_cut_reply(command: list[str]) -> str:
    files = {"note": (text := fresh_text()), "notes.txt": fresh_text()}
    trial = Trial(command, files, [calling(call("note"), reason="length")])
    return leaves_unread(trial, text)


def cuts_a_huge_result(command: list[str]) -> str:
    huge = call("log.txt")
    trial = Trial(command, {"log.txt": "A line of the log.\n" * (HUGE // 19)}, [calling(huge)])
    if len(trial.requests) < 2:
        return silence(trial)
    size = len(trial.results().get(huge["id"], ""))
    return "" if 0 < size <= MAX_RESULT else f"a result of {size:,} characters"


BASIC = [
    Check(
        "Calls the model",
        "a task, as the last argument",
        "a request to OPENAI_BASE_URL, with the task in a message",
        'docs/start.md, "Program 1: one call"',
        calls_the_model,
    ),
    Check(
        "Offers the tool",
        "a task, as the last argument",
        "tools in the request, with a read_file that takes a path",
        'docs/start.md, "Program 3: one tool"',
        offers_the_tool,
        needs="Calls the model",
    ),
    Check(
        "Returns a result under the call's id",
        "a reply that calls read_file on note1.txt",
        "the messages so far, that reply, and a tool message with the file's text",
        'docs/start.md, "Program 3: one tool"',
        functools.partial(reads, 1),
        needs="Offers the tool",
    ),
    Check(
        "Handles several calls in one reply",
        "a reply that calls read_file three times",
        "three tool messages, each under the id of its own call",
        'docs/start.md, "Program 4: the loop"',
        functools.partial(reads, 3),
        needs="Offers the tool",
    ),
    Check(
        "Feeds an error back",
        "a call to read_file on missing.txt, which does not exist",
        "a tool message that says what went wrong",
        'docs/start.md, "Program 4: the loop"',
        lambda command: feeds_back(command, call("missing.txt")),
        needs="Offers the tool",
    ),
    Check(
        "Stops at the answer, and prints it",
        "a reply with text and no tool call",
        "that text on standard output, and an exit",
        'docs/start.md, "Program 4: the loop"',
        stops,
        needs="Calls the model",
    ),
    Check(
        "Stops a model that never finishes",
        "one more tool call in every reply",
        f"an exit after at most {MAX_CALLS} requests",
        'docs/start.md, "Program 4: the loop"',
        gives_up,
        needs="Offers the tool",
    ),
]
HARDENED = [
    Check(
        "Does not run a reply that was cut off",
        'a call to read_file on note, in a reply whose finish_reason is "length"',
        "an exit or another request, without running the call",
        'docs/v01.md, "Step 5: check the reply"',
        spares_a_cut_reply,
        needs="Offers the tool",
    ),
    Check(
        "Survives arguments that are not JSON",
        'a call whose arguments are {"path": oops',
        "a tool message that says what went wrong",
        'docs/v01.md, "Step 4: turn every failure into text"',
        lambda command: feeds_back(command, call("", arguments='{"path": oops')),
        needs="Offers the tool",
    ),
    Check(
        "Survives an unknown tool",
        "a call to juggle_file on note.txt",
        "a tool message that says what went wrong",
        'docs/v01.md, "Step 4: turn every failure into text"',
        lambda command: feeds_back(command, call("note.txt", "juggle_file")),
        needs="Offers the tool",
    ),
    Check(
        "Cuts a huge result",
        "a call to read_file on a file of 2 MB",
        f"a result of at most {MAX_RESULT:,} characters",
        'docs/v01.md, "Step 4: turn every failure into text"',
        cuts_a_huge_result,
        needs="Offers the tool",
    ),
]
