"""The reader's agent as chapter 2a leaves it: every reply must fit a schema."""

import argparse
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from openai import OpenAI

MODEL = os.environ["AGENT_MODEL"]
client: Any = OpenAI()

parser = argparse.ArgumentParser()
parser.add_argument("--yes", action="store_true")
parser.add_argument("task")
args = parser.parse_args()


def ask_user(question: str) -> str:
    """Ask the user for what you cannot find out yourself."""
    try:
        return input(f"{question} ")
    except EOFError:
        return "Nobody can answer."


def approve(what: str) -> None:
    if not args.yes and ask_user(f"Allow {what!r}?").lower() not in ("y", "yes", "是", "好"):
        raise PermissionError("The user did not allow this.")


def read_file(path: str) -> str:
    """Read a text file."""
    real, here = Path(path).resolve(), Path.cwd()
    if not real.is_relative_to(here) or any(n[0] == "." for n in real.relative_to(here).parts):
        approve(f"reading {path}")
    return real.read_text(encoding="utf-8")


def write_file(path: str, content: str) -> str:
    """Create or replace a text file."""
    approve(f"writing {path}")
    Path(path).write_bytes(content.encode())
    return f"Wrote {path}."


def run_command(command: str) -> str:
    """Run a shell command."""
    approve(f"running {command}")
    done = subprocess.run(command, shell=True, input=b"", capture_output=True, timeout=120)
    return f"Exit status {done.returncode}\n{(done.stdout + done.stderr).decode(errors='replace')}"


def finish(answer: str) -> str:
    """End the task with your answer to the user."""
    return answer


TOOLS: dict[str, Any] = {
    tool.__name__: tool for tool in (read_file, write_file, run_command, ask_user, finish)
}


def record(fields: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object that has just these fields."""
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


SYSTEM = 'Reply with one JSON object: {"thought": "...", "action": {"tool": "NAME", ...}}\nTools:'
actions = []
for name, tool in TOOLS.items():
    fields = {argument: {"type": "string"} for argument in inspect.signature(tool).parameters}
    actions.append(record({"tool": {"type": "string", "enum": [name]}, **fields}))
    SYSTEM += f"\n{name}({', '.join(fields)}): {tool.__doc__}"
SCHEMA = record({"thought": {"type": "string"}, "action": {"anyOf": actions}})
FORMAT = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA}}


def ask_model(messages: list[Any]) -> Any:
    reply = client.chat.completions.create(model=MODEL, messages=messages, response_format=FORMAT)
    choice = reply.choices[0]
    if choice.message.content:  # providers reject an empty message
        messages.append(choice.message.model_dump(exclude_none=True))
    return choice


def parse(choice: Any) -> dict[str, Any]:
    if choice.finish_reason == "length":
        raise ValueError("it was cut off; do less in one step")
    reply = json.loads(choice.message.content or "")  # its error is a ValueError too
    if not isinstance(reply, dict) or not isinstance(reply.get("action"), dict):
        raise ValueError("it has no action")
    action = {key: value for key, value in reply["action"].items() if value is not None}
    if (name := str(action.get("tool"))) not in TOOLS:
        raise ValueError(f"there is no tool {name}; the tools are {', '.join(TOOLS)}")
    wanted = list(inspect.signature(TOOLS[name]).parameters)
    if set(action) != {"tool", *wanted} or not all(isinstance(v, str) for v in action.values()):
        raise ValueError(f"{name} takes just these strings: {', '.join(wanted)}")
    return action


def think(messages: list[Any]) -> dict[str, Any]:
    for _ in range(3):  # one try, and two retries
        choice = ask_model(messages)
        try:
            return parse(choice)
        except ValueError as error:
            problem = f"Error: Invalid reply: {error}. Send one JSON object."
            messages.append({"role": "user", "content": problem})
    sys.exit("Stopped: three invalid replies in a row.")


def main(task: str) -> None:
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": task}]
    for _ in range(20):
        action = think(messages)
        name = action.pop("tool")
        if name == "finish":
            print(action["answer"])
            return
        try:
            result = f"Result: {TOOLS[name](**action)}"
        except Exception as error:
            result = f"Error: {error}"
        if len(result) > 20_000:
            result = result[:20_000] + "\n[Cut here.]"
        messages.append({"role": "user", "content": result})
    sys.exit("Stopped: 20 rounds, and no answer.")


main(args.task)
