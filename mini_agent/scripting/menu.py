"""The words of a short system prompt."""

import re
from collections.abc import Sequence
from typing import Any

from mini_agent.model.messages import text_of
from mini_agent.protocols import Irreversible
from mini_agent.workspace.notes import HEADING as NOTES
from v02_structured import Agent, Tool

EXAMPLES = re.compile(r"(?s)\n(Examples:\n)?User: .*")  # they are for small models
UPDATE = "[This replaces the notes and the remote tools that you were told of.]\n"


def steady(agent: Agent, others: list[type[Tool]]) -> list[str]:
    """The instructions without their examples, and a line for each of these tools."""
    kept = [each for each in agent.instructions if not each.startswith(NOTES)]
    brief = [EXAMPLES.sub("", each) if '\n{"thought"' in each else each for each in kept]
    own = [tool for tool in others if not issubclass(tool, Irreversible)]
    return [*brief, _lines("More tools, for code:", own)]


def changing(agent: Agent) -> str:
    """What may differ from one task to the next: v10's notes, and v11's remote tools."""
    notes = [each for each in agent.instructions if each.startswith(NOTES)]
    remote = [tool for tool in agent.tools if issubclass(tool, Irreversible)]
    return "\n\n".join([*notes, _lines("Remote tools:", remote)]).strip()


def last_update(messages: list[Any], otherwise: str) -> str:
    updates = [text for text in map(text_of, messages) if text.startswith(UPDATE)]
    return updates[-1].removeprefix(UPDATE) if updates else otherwise


def _lines(heading: str, tools: Sequence[type[Tool]]) -> str:
    """Each tool's name, and the start of its description."""
    starts = (re.split(r"(?<=[.:;]) ", " ".join((t.__doc__ or "").split()))[0] for t in tools)
    lines = [f"{t.tool_name()}: {s[:110].rstrip(':;')}" for t, s in zip(tools, starts, strict=True)]
    return "\n".join([heading, *lines]) if lines else ""
