"""Fill the docs in from the source. A test fails if running this would change anything.

A comment in a page says what the block under it holds:

    <!-- code: FILE [NAME [FIRST [LAST]]] -->   a file or a definition, from line FIRST to LAST
    <!-- wire: STAGE WORDS -->     the first round of its demo in which WORDS is sent
    <!-- schema: STAGE -->         the response_format in its demo, with only the first tool
    <!-- request: PROGRAM N -->    request N of a program in start/; `reply:` is the reply to it
    <!-- shown: STAGE FLAG... -->  what its demo prints
    <!-- job: STAGE -->            the job that its demo saves
    <!-- prompt: STAGE N -->       paragraph N of its system prompt
    <!-- output: PROGRAM WORD... -->  what a program in start/ prints
    <!-- help: COMMAND -->         its --help
    <!-- tools: STAGE -->          its tools, as the model is told of them

A Chinese page quotes the Chinese demo.
"""

import ast
import json
import re
import shlex
import tempfile
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import runs
from runs import ROOT

from mini_agent.cli.endpoint import laid_out
from mini_agent.cli.stages import builder
from mini_agent.demo.scenario import SCRIPTS
from mini_agent.settings import Settings
from v02_structured import describe

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
KINDS = "code|wire|schema|request|reply|shown|help|tools|prompt|output|job"
BLOCK = re.compile(rf"(<!-- ({KINDS}): (.*?) -->\n)(```\w*\n(?s:.*?)^```\n)?", re.M)
LINE_COUNT = re.compile(r"(?<=\| `)((?:further/)?v\d\d_\w+\.py)` \| \d+")
WIDTH = 400  # characters of one message


def code(file: str, name: str = "", first: str = "", last: str = "") -> str:
    source = (ROOT / file).read_text(encoding="utf-8")
    node: Any = ast.parse(source)
    lines = source.splitlines()
    for part in filter(None, name.split(".")):
        [node] = [each for each in node.body if getattr(each, "name", None) == part]
        top = min(each.lineno for each in [node, *node.decorator_list])
        lines = source.splitlines()[top - 1 : node.end_lineno]
    lines = lines[[first in line for line in lines].index(True) :]
    if last:
        lines = lines[: [last in line for line in lines].index(True) + 1]
    return textwrap.dedent("\n".join(lines))


def wire(language: str, stage: str, words: str) -> str:
    conversation = (each["messages"] for each in runs.requests(language, stage))
    messages = next(each for each in conversation if words in str(each[1:]))
    start = next(n for n, message in enumerate(messages) if n and words in str(message))
    start -= start > 1 and messages[start]["role"] != "assistant"
    lines = []
    for message in messages[start : start + (1 if start == 1 else 3 if stage == "v01" else 2)]:
        rest = {name: value for name, value in message.items() if name != "role"}
        text = message["content"] if len(rest) == 1 else json.dumps(rest, ensure_ascii=False)
        lines += [f"[{message['role']}]", text[:WIDTH] + " ..." * (len(text) > WIDTH)]
    return folded("\n".join(lines))


def folded(text: str) -> str:
    """Long lines go on below themselves, a little further in."""
    rows = []
    for line in text.splitlines():
        indent = " " * (len(line) - len(line.lstrip("+ ")) + 2)
        rows.append(textwrap.fill(line, 92, subsequent_indent=indent, break_on_hyphens=False))
    return "\n".join(rows)


def outlined(value: Any, indent: str = "") -> str:
    """JSON, in which whatever is short enough stays on one line."""
    flat, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(flat) + len(indent) < 76 or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        rows = [outlined(each, inner) for each in value]
    else:
        rows = [f'"{name}": {outlined(each, inner)}' for name, each in value.items()]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}{flat[-1]}"


def schema(language: str, stage: str) -> str:
    shape = runs.requests(language, stage)[0]["response_format"]["json_schema"]["schema"]
    shape["properties"]["action"]["anyOf"][1:] = ["..."]
    return outlined(shape).replace('"..."', "...")


def request(language: str, program: str, number: str) -> str:
    sent = [{"messages": []}, *(each for each, _ in runs.exchanges(language, program))]
    return folded(laid_out(sent[int(number)], sent[int(number) - 1]["messages"]))


def reply(language: str, program: str, number: str) -> str:
    return outlined({"choices": runs.exchanges(language, program)[int(number) - 1][1]["choices"]})


def shown(language: str, stage: str, *flags: str) -> str:
    lines = runs.demo(language, stage, *flags, COLUMNS="90").stdout.splitlines()
    return "\n".join(line for line in lines if line and not re.match(" +(usage|用量) ", line))


def tools(stage: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(workdir=Path(folder), home=Path(folder, "home"), model="you")
        agent = builder(stage)(settings)
    menu = describe(tuple(agent.tools))[0].splitlines()[1:]
    return "\n\n".join(textwrap.fill(line, 96, subsequent_indent="    ") for line in menu)


def prompt(language: str, stage: str, number: str) -> str:
    system = runs.requests(language, stage)[0]["messages"][0]["content"]
    return folded(system.split("\n\n")[int(number) - 1])


def job(language: str, stage: str) -> str:
    replies = json.loads((SCRIPTS / f"{stage}-{language}.json").read_bytes())["replies"]
    [saving] = [each["action"] for each in replies if each["action"]["tool"] == "write_file"]
    return str(saving["content"]).strip()


def output(program: str, *words: str) -> str:
    return folded(runs.python(str(ROOT / program), *words).stdout.strip())


def help_text(*command: str) -> str:
    return str(runs.mini_agent(*command[1:], "--help").stdout.strip())


def language_of(page: Path) -> str:
    return "zh" if ".zh" in page.name else "en"


def refreshed(text: str, language: str = "en") -> str:
    makers: dict[str, Callable[..., str]] = {"code": code, "help": help_text, "output": output}
    makers["tools"] = tools
    quoting: list[Callable[..., str]] = [wire, schema, request, reply, shown, prompt, job]
    makers |= {maker.__name__: partial(maker, language) for maker in quoting}

    def block(found: re.Match[str]) -> str:
        content = makers[found[2]](*shlex.split(found[3]))
        syntax = "python" if found[2] in ("code", "job") else "text"
        return f"{found[1]}```{syntax}\n{content}\n```\n"

    def count(found: re.Match[str]) -> str:
        return f"{found[1]}` | {len((ROOT / found[1]).read_bytes().splitlines())}"

    return LINE_COUNT.sub(count, BLOCK.sub(block, text))


if __name__ == "__main__":
    for page in PAGES:
        text = refreshed(page.read_text(encoding="utf-8"), language_of(page))
        page.write_text(text, encoding="utf-8")
