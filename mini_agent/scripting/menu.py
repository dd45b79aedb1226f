"""A short request that holds still: the everyday tools in full, and a line for each of the rest."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import v02_structured as v02
from mini_agent.model.messages import text_of
from mini_agent.protocols import Irreversible
from mini_agent.workspace.notes import HEADING as NOTES
from v02_structured import Agent, Completion, Schema, Tool

Complete = Callable[[list[Any], Schema], Awaitable[Completion]]
EXAMPLES = re.compile(r"(?s)\n(Examples:\n)?User: .*")  # they are for small models
UPDATE = "[This replaces the notes and the remote tools that you were told of.]\n"


class Menu:
    def __init__(self, agent: Agent, everyday: list[str]) -> None:
        self.agent, self.everyday = agent, everyday
        self.first: str | None = None  # the notes and remote tools, as the conversation began

    async def shortened(self, complete: Complete, messages: list[Any], shape: Schema) -> Completion:
        if "action" not in shape["properties"]:  # a side question
            return await complete(messages, shape)
        agent = self.agent
        listed = [tool for tool in agent.tools if tool.tool_name() in self.everyday]
        others = [tool for tool in agent.tools if tool not in listed]
        remote = [tool for tool in others if issubclass(tool, Irreversible)]
        notes = [each for each in agent.instructions if each.startswith(NOTES)]
        self._tell("\n\n".join(filter(None, [*notes, _lines("Remote tools:", remote)])))
        menu, small = v02.describe(tuple(listed))
        parts = [_brief(each) for each in agent.instructions if each not in notes]
        parts += [menu, _lines("More tools, for code:", [t for t in others if t not in remote])]
        system = {"role": "system", "content": "\n\n".join([*parts, self.first or ""]).strip()}
        is_typed = agent.settings.model == "you"  # and the keyboard offers what the schema has
        return await complete([system, *agent.messages], shape if is_typed else small)

    def _tell(self, now: str) -> None:
        """What changes later goes at the end, so that a provider's cache of the start holds."""
        messages = self.agent.messages
        if self.first is None or len(messages) == 1:
            self.first = now
        updates = [text_of(each) for each in messages if text_of(each).startswith(UPDATE)]
        if now != (updates[-1].removeprefix(UPDATE) if updates else self.first):
            self.agent.tell(UPDATE + now)


def _brief(instruction: str) -> str:
    return EXAMPLES.sub("", instruction) if '\n{"thought"' in instruction else instruction


def _lines(heading: str, tools: list[type[Tool]]) -> str:
    """Each tool's name, and the start of its description."""
    starts = (re.split(r"(?<=[.:;]) ", " ".join((t.__doc__ or "").split()))[0] for t in tools)
    lines = [f"{t.tool_name()}: {s[:110].rstrip(':;')}" for t, s in zip(tools, starts, strict=True)]
    return "\n".join([heading, *lines]) if lines else ""
