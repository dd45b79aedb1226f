"""Fill the docs in from the source. A test fails if running this would change anything.

A comment in a page says what the block under it holds:

    <!-- code: FILE NAME [FIRST [LAST]] -->   a definition, or its lines from FIRST to LAST
    <!-- wire: STAGE WORDS -->                the first round of its demo in which WORDS is sent
    <!-- help: COMMAND -->                    its --help
    <!-- tools: STAGE -->                     its tools, as the model is told of them
"""

import ast
import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mini_agent.demo import scenario
from mini_agent.model import scripted
from mini_agent.model.loopback import Request, Server

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"(<!-- (code|wire|help|tools): (.*?) -->\n)(```\w*\n(?s:.*?)^```\n)?", re.M)
LINE_COUNT = re.compile(r"(?<=\| `)(v\d\d_\w+\.py)` \| \d+")
WIDTH = 400  # characters of one message


def code(file: str, name: str, first: str = "", last: str = "") -> str:
    source = (ROOT / file).read_text(encoding="utf-8")
    node: Any = ast.parse(source)
    for part in name.split("."):
        [node] = [each for each in node.body if getattr(each, "name", None) == part]
    top = min(each.lineno for each in [node, *node.decorator_list])
    lines = source.splitlines()[top - 1 : node.end_lineno]
    lines = lines[[first in line for line in lines].index(True) :]
    if last:
        lines = lines[: [last in line for line in lines].index(True) + 1]
    return textwrap.dedent("\n".join(lines))


def mini_agent(*args: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run the command in an empty folder, with none of this user's settings."""
    with tempfile.TemporaryDirectory() as folder:
        env = {
            k: v for k, v in os.environ.items() if not k.startswith(("AGENT_", "OPENAI_", "LLAMA_"))
        }
        env |= {"AGENT_HOME": f"{folder}/home", "COLUMNS": "100"} | variables
        command = [sys.executable, "-m", "mini_agent", *args]
        return subprocess.run(
            command, cwd=folder, env=env, input="", capture_output=True, text=True
        )


@functools.cache
def conversation(stage: str) -> list[list[dict[str, Any]]]:
    """The messages of each request in a stage's demo."""
    if stage != "v01":
        shown = mini_agent("demo", "--stage", stage, "--lang", "en", "--show-wire").stderr
        requests = shown.rpartition("===== After")[2].split("--- request ---\n")[1:]
        return [json.JSONDecoder().raw_decode(each)[0]["messages"] for each in requests]
    replies = scripted.parse_script((scenario.SCRIPTS / "v01-en.json").read_text())
    seen = []

    def respond(request: Request) -> tuple[int, Any]:  # v01 has no --show-wire
        seen.append((body := json.loads(request.body))["messages"])
        return 200, scripted.completion(body, replies.pop(0))

    mini_agent("demo", "--stage", stage, "--yes", "--model", "m", "--base-url", Server(respond).url)
    return seen


def wire(stage: str, words: str) -> str:
    messages = next(each for each in conversation(stage) if words in str(each[1:]))
    start = next(n for n, message in enumerate(messages) if n and words in str(message))
    start -= start > 1 and messages[start]["role"] != "assistant"
    lines, ids = [], dict[str, str]()
    for message in messages[start : start + (1 if start == 1 else 3 if stage == "v01" else 2)]:
        rest = {name: value for name, value in message.items() if name != "role"}
        text = message["content"] if len(rest) == 1 else json.dumps(rest)
        text = re.sub(r"call_\w{32}", lambda m: ids.setdefault(m[0], f"call_{len(ids) + 1}"), text)
        lines += [f"[{message['role']}]", text[:WIDTH] + " ..." * (len(text) > WIDTH)]
    parts = "\n".join(lines).splitlines()
    return "\n".join(textwrap.fill(part, 96, subsequent_indent="  ") for part in parts)


def tools(stage: str) -> str:
    menu = str(conversation(stage)[0][0]["content"]).rpartition("\n\n")[2].splitlines()[1:]
    return "\n\n".join(textwrap.fill(line, 96, subsequent_indent="    ") for line in menu)


def help_text(*command: str) -> str:
    return mini_agent(*command[1:], "--help").stdout.strip()


def refreshed(text: str) -> str:
    makers: dict[str, Callable[..., str]] = {
        "code": code,
        "wire": wire,
        "tools": tools,
        "help": help_text,
    }

    def block(found: re.Match[str]) -> str:
        content = makers[found[2]](*shlex.split(found[3]))
        return f"{found[1]}```{'python' if found[2] == 'code' else 'text'}\n{content}\n```\n"

    def count(found: re.Match[str]) -> str:
        return f"{found[1]}` | {len((ROOT / found[1]).read_bytes().splitlines())}"

    return LINE_COUNT.sub(count, BLOCK.sub(block, text))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
