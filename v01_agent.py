# /// script
# requires-python = ">=3.11"
# dependencies = ["openai>=3.76"]
# ///
"""v01: a model can only talk. Run the tools it asks for, in a loop, and it is an agent.

Try it: python v01_agent.py "Which file is largest?"    With no key: mini-agent demo --stage v01
"""

import argparse
import inspect
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import Any

import openai

MAX_STEPS = 20
MAX_OUTPUT = 20_000  # characters in one tool result
TIMEOUT = 120  # seconds for one command, or one model call
SYSTEM = "You are a careful assistant. Use the tools to do the task, then answer briefly."
CHECK = {0: "OPENAI_BASE_URL", 401: "OPENAI_API_KEY", 402: "your credit", 404: "AGENT_MODEL"}
CHECK |= {400: "that AGENT_MODEL takes tools", 403: "your access", 429: "your credit and limits"}
YES = ("y", "yes", "是", "是的", "好", "好的", "可以")
ALWAYS_REASONING = ("-astra", ".1-sol", ".2-sol")  # OpenAI's models in which it cannot be off


def agent_loop(client: Any, messages: list[Any], max_steps: int, yes: bool) -> str:
    """Ask the model, run the tools it names, and repeat. Returns the reason for stopping."""
    steps = 0
    while steps < max_steps:
        steps += 1
        response = ask_model(client, messages)
        if reason := why_unusable(response):
            return reason
        reply = response.choices[0].message
        show(reply.content or "")
        messages.append(reply.model_dump(exclude_none=True))  # whole: providers add fields
        if not reply.tool_calls:
            return "done"
        with every_call_answered(reply.tool_calls, messages):
            for call in reply.tool_calls:
                result = execute_tool_safely(call.function, yes)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "max_steps"


def ask_model(client: Any, messages: list[Any]) -> Any:
    """The model remembers nothing, so every call sends all the messages and all the tools."""
    model = os.getenv("AGENT_MODEL", "gpt-6-luna")
    tools = [describe(tool) for tool in TOOLS.values()]
    extra = {}
    if model.startswith(("gpt-5.", "gpt-6")) and not model.endswith(ALWAYS_REASONING):
        extra["reasoning_effort"] = "none"  # these refuse tools while they reason
    return client.chat.completions.create(model=model, messages=messages, tools=tools, **extra)


def read_file(path: str) -> str:
    """Read a text file."""
    with open(path, encoding="utf-8-sig") as file:
        return file.read(MAX_OUTPUT + 1)


def write_file(path: str, content: str) -> str:
    """Create or replace a text file."""
    size = Path(path).write_bytes(content.encode())
    return f"Wrote {size} bytes."


def run_command(command: str) -> str:
    """Run a shell command."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:  # a pipe would wait for children
        streams: Any = {"stdin": DEVNULL, "stdout": log, "stderr": log}
        job = Popen(command, shell=True, start_new_session=True, **streams)
        try:
            job.wait(TIMEOUT)
        finally:
            kill(job)
        log.seek(0)
        return f"Exit status {job.returncode}\n{log.read(MAX_OUTPUT)}"


def kill(job: Any) -> None:
    """Stop a command, and whatever it has left running."""
    with suppress(OSError):
        if sys.platform == "win32":
            job.kill()
        else:
            os.killpg(job.pid, signal.SIGKILL)


TOOLS: dict[str, Any] = {tool.__name__: tool for tool in (read_file, write_file, run_command)}


def describe(tool: Any) -> dict[str, Any]:
    """The model never sees a tool's code, only this: its name, docstring and arguments."""
    arguments = {name: {"type": "string"} for name in inspect.signature(tool).parameters}
    schema = {"type": "object", "properties": arguments, "required": list(arguments)}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}
    return {"type": "function", "function": function}


def execute_tool_safely(call: Any, yes: bool) -> str:
    """Run one call. Every failure becomes text, so the model can read it and try another way."""
    try:
        show(f"> {call.name} {call.arguments}")
        tool, arguments = TOOLS[call.name], json.loads(call.arguments)
        is_harmless = tool is read_file and not is_private(Path(arguments["path"]), Path.cwd())
        if yes or is_harmless or input("Allow? [y/N] ").lower() in YES:
            result: str = tool(**arguments)
        else:
            result = "Error: the user did not allow this."
    except Exception as error:
        result = f"Error: {type(error).__name__}: {error}"
    show(result[:300])
    if len(result) > MAX_OUTPUT:
        return result[:MAX_OUTPUT] + "\n[Cut here. Get the rest with a command such as tail.]"
    return result


def is_private(path: Path, folder: Path) -> bool:
    """What is read goes to the provider. Keys are kept in hidden files, or outside the folder."""
    real = (folder / path).resolve()  # through any ".." and any link
    if not real.is_relative_to(folder):
        return True
    return any(name.startswith(".") for name in real.relative_to(folder).parts)


def why_unusable(response: Any) -> str | None:
    if not response.choices or response.choices[0].finish_reason == "length":
        return "invalid_reply"  # it was cut off, and half a command must never run
    reply = response.choices[0].message
    if reply.content or reply.tool_calls:
        return None
    show(reply.refusal or "")
    return "refused" if reply.refusal else "invalid_reply"


@contextmanager
def every_call_answered(calls: list[Any], messages: list[Any]) -> Iterator[None]:
    """After Ctrl-C, give the remaining calls a result: providers reject a call that has none."""
    start = len(messages)
    try:
        yield
    finally:
        for call in calls[len(messages) - start :]:
            result = "Error: interrupted by the user."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def show(text: str) -> None:
    print(printable(text), flush=True)


def printable(text: str) -> str:
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)  # no terminal escape codes
    return text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding)


def checked_flags(parser: argparse.ArgumentParser, stage: str) -> argparse.Namespace:
    if sys.getfilesystemencoding() == "ascii":  # the C locale: start again, in UTF-8
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    args, unknown = parser.parse_known_args()
    if unknown:
        parser.error(f"this file has no {unknown[0]}. Try: mini-agent --stage {stage}")
    if not os.path.isdir(args.workdir):
        parser.error(f"--workdir {args.workdir} is not a folder")
    if not (os.getenv("OPENAI_API_KEY") or os.getenv("OPENAI_BASE_URL")):
        parser.error("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server on this computer")
    with suppress(ImportError):
        import readline  # noqa: F401  (with it, backspace removes a whole Chinese character)
    return args


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", nargs="?", help="leave it out for a conversation")
    parser.add_argument("--workdir", default=".")
    parser.add_argument("--max-steps", type=int, default=MAX_STEPS)
    parser.add_argument("--yes", action="store_true", help="do not ask for approval")
    args = checked_flags(parser, "v01")
    os.chdir(args.workdir)
    client = openai.OpenAI(api_key=os.getenv("OPENAI_API_KEY") or "none", timeout=TIMEOUT)
    messages, reason = [{"role": "system", "content": SYSTEM}], "done"
    with suppress(EOFError, KeyboardInterrupt):  # either one, at the prompt, ends the conversation
        while (task := args.task or input("You: ")) != "exit":
            messages.append({"role": "user", "content": task})
            try:
                reason = agent_loop(client, messages, args.max_steps, args.yes)
            except KeyboardInterrupt:
                reason = "cancelled"
            except Exception as error:
                suspect = CHECK.get(getattr(error, "status_code", 0), "the provider's status")
                reason = f"provider_error. Check {suspect}: {error}"
            show(f"[{reason}]")
            if args.task:
                break
    return {"done": 0, "cancelled": 130}.get(reason, 1)


if __name__ == "__main__":
    sys.exit(main())
