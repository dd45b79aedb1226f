"""A tool as a function: arguments from a script, and a result that is whole and easy to use."""

import json
import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

import v02_structured as v02
import v03_fs_sandbox as v03
import v04_doc_tools as v04
from mini_agent.documents import file_search, paths
from mini_agent.documents.documents import Documents
from mini_agent.errors import DatabaseDown, UserError
from mini_agent.processes import aside
from mini_agent.protocols import Irreversible, ToolResult, at_most_once
from mini_agent.readers.sheets import some
from mini_agent.text import decode
from mini_agent.workspace import patterns
from v02_structured import Action, Agent, Observation, Tool

LOGGED = 2_000  # characters of a result, for the audit log
NO_FUNCTION = {"finish": "Print what you found, and then finish.", "run_python": "This is Python."}


@dataclass
class Returned(Observation):
    value: Any = None


def tool_for(agent: Agent, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tool:
    tools = {tool.tool_name(): tool for tool in agent.tools}
    if name not in tools or name in NO_FUNCTION:
        raise NameError(f"There is no function {name}. {NO_FUNCTION.get(name, '')}".strip())
    first = dict(zip(tools[name].model_fields, args[:1], strict=False))
    if len(args) > len(first) or first.keys() & kwargs.keys():
        raise TypeError(f"{name} takes its arguments by name: {described(agent, [name])}")
    try:
        return tools[name].model_validate(json.loads(json.dumps(first | kwargs, default=_plain)))
    except (ValidationError, ValueError) as error:
        raise TypeError(f"{v02.problems(error)}. It is {described(agent, [name])}") from None


def _plain(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else str(value)  # such as a date


def described(agent: Agent, names: list[str]) -> str:
    tools = {tool.tool_name(): tool for tool in agent.tools}
    if unknown := [name for name in names if name not in tools]:
        raise UserError(f"There is no tool {some(unknown)}. There are: {', '.join(tools)}.")
    if {"write_docx", "write_pptx"} & {*names}:  # whose tables are explained there
        names = [*names, "write_xlsx"]
    menu, _ = v02.describe(tuple(tools[name] for name in dict.fromkeys(names)))
    return ToolResult(menu.partition("\n")[2], sources=[])


async def act(agent: Agent, event: Action) -> Returned:
    """As v02's `act`, but nothing is cut."""
    tool = event.tool
    try:
        if (limit := agent.budget.exceeded()) and limit[0] == "budget":
            raise UserError(limit[1])
        if isinstance(tool, Irreversible):
            value: Any = await at_most_once.get()(tool, lambda: tool.run(agent))
        else:
            value = await _value(agent, tool)
    except DatabaseDown:
        raise
    except Exception as error:
        return Returned(str(error) if " " in str(error) else repr(error), is_error=True)
    if isinstance(value, list):
        return Returned(f"A list of {len(value):,}.", sources=[], value=value)
    sources, pictures = getattr(value, "sources", None), getattr(value, "pictures", [])
    return Returned(value[:LOGGED], sources=sources, pictures=pictures, value=str(value))


async def _value(agent: Agent, tool: Tool) -> Any:
    """A model gets a page at a time, and text. A script gets it all, and data."""
    workspace, documents = agent.workspace, Documents(agent)
    match tool:
        case v04.Query(save_as=None):
            header, *rows = (await documents.query(tool.paths, tool.sql, "copy")).rows
            if len(set(header)) < len(header):
                raise UserError(f"The columns {header} need different names. Use AS.")
            return [dict(zip(header, row, strict=True)) for row in rows]
        case v03.Glob():
            if skipped := patterns.glob(tool.pattern, workspace.skipped):
                why = f"{some(skipped)} cannot be read ({workspace.skipped[skipped[0]]})"
                raise UserError(f"{why}, and would be missing. Narrow the pattern.")
            return sorted(patterns.glob(tool.pattern, workspace.sizes()), key=paths.natural)
        case v03.ReadFile(offset=None, limit=None):
            text = (await aside(decode, await aside(workspace.read, tool.path))).text
            return ToolResult(text.replace("\r\n", "\n"), [tool.path])
        case v04.Parse():
            return await documents.parse(tool, limit=math.inf)
        case v04.Grep():
            return await file_search.grep(workspace, tool.pattern, tool.path or ".", sys.maxsize)
    return await tool.run(agent)
