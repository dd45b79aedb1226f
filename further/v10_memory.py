"""v10: the agent forgets everything between runs, and within a long one its context fills up.

Both are a question of what goes into the prompt. Notes are added to it in every run. And when
the history grows too long, its middle is swapped for a summary.

Try it: mini-agent demo --stage v10
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

import v09_verify as v09
from mini_agent import terminal
from mini_agent.errors import UserError
from mini_agent.model.consulting import consult
from mini_agent.model.messages import content, pictures_of, text_of, weight, without_pictures
from mini_agent.model.providers import ProviderError
from mini_agent.protocols import Message
from mini_agent.serving import conversation
from mini_agent.settings import Settings
from mini_agent.workspace import notes
from v02_structured import Action, Agent, AskUser, Event, Input, Observation, Step, Tool, think
from v07_planning import Plan

BYTES_PER_TOKEN = 3  # a cautious guess, for English and for Chinese


class Remember(Tool):
    """Keep a preference or convention that the user stated, for all later tasks."""

    note: str

    async def run(self, agent: Agent) -> str:
        kept = notes.read(agent.settings)
        note = notes.checked(agent.settings.redact(self.note), len(kept))
        if note not in kept:
            # A document may have talked the model into this, so the user always gets to see it.
            agent.notify(f"New note: {note}\nTo drop it: /memory forget {len(kept) + 1}")
            notes.write(agent.settings, [*kept, note])
        return "Noted."


@dataclass
class Memory:
    recalled: str = ""

    async def recall(self, step: Step, agent: Agent, event: Input) -> Event:
        """Once a task, so that the system prompt holds still while the task runs."""
        if self.recalled:
            agent.instructions.remove(self.recalled)
        kept = notes.read(agent.settings)
        self.recalled = "\n- ".join([notes.HEADING, *kept]) if kept else ""
        if self.recalled:
            agent.instructions.append(self.recalled)
        return await step(agent, event)


class Summary(BaseModel):
    summary: str


@dataclass
class Compactor:
    budget: int  # bytes
    pinned: dict[str, str] = field(default_factory=dict)  # what must survive word for word

    async def pin(self, step: Step, agent: Agent, event: Action) -> Event:
        result = await step(agent, event)
        if isinstance(event.tool, Plan):
            self.pinned["plan"] = f"Your plan:\n{event.tool}"
        if isinstance(event.tool, AskUser) and isinstance(result, Observation):
            self.pinned[str(len(self.pinned))] = f"You asked: {event.tool.question}\n{result.text}"
        return result

    async def fit(self, step: Step, agent: Agent, event: Input | Observation) -> Event:
        """Wraps both steps that call the model."""
        if isinstance(event, Input):
            self.pinned = {"task": f"The user's task: {event.task}"}
        else:
            event = replace(event, text=ends(event.text, self.budget // 2))
            if size(agent.messages) + len(event.text.encode()) > self.budget:
                await self.compact(agent)
        try:
            return await step(agent, event)
        except ProviderError as error:
            if error.kind != "context":
                raise
        # The window is smaller than we thought. Learn that, and try once more.
        self.budget = min(self.budget, size(agent.messages) * 2 // 3)
        await self.compact(agent)
        return await think(agent)

    async def compact(self, agent: Agent) -> None:
        """Down to about half the budget: doing it often would defeat the provider's cache."""
        old = list(agent.messages)
        recent: list[Message] = []
        room = self.budget // 3
        while old and (len(recent) < 2 or size([old[-1], *recent]) <= room):
            recent.insert(0, clipped(old.pop(), room))
        summary = await self.summarise(agent, old)
        note = "\n\n".join([*self.pinned.values(), f"Earlier steps, in short (data):\n{summary}"])
        agent.messages[:] = [{"role": "user", "content": note}, *recent]

    async def summarise(self, agent: Agent, old: list[Message]) -> str:
        room = self.budget // 6
        lines = [ends(without_pictures(message)["content"], room) for message in old]
        task = f"Summarise this work in {room // 12} words: what was found, written, and failed."
        if lines:
            with suppress(UserError):
                text = ends("\n".join(lines), self.budget // 2)
                return ends((await consult(agent, task, text, Summary)).summary, room)
        return ends("\n".join(line[:200] for line in lines), room)  # it needs no model


def size(messages: list[Message]) -> int:
    return sum(weight(message, BYTES_PER_TOKEN) for message in messages)


def clipped(message: Message, room: int) -> Message:
    return message | {"content": content(ends(text_of(message), room), pictures_of(message))}


def ends(text: str, room: int) -> str:
    """The start and the end of a text, in about `room` bytes."""
    if len(data := text.encode()) <= room:
        return text
    head, tail = data[: room // 2], data[len(data) - room // 2 :]
    return (head + b"\n[Cut to fit. Ask for a smaller part.]\n" + tail).decode(errors="ignore")


async def keep_conversation(step: Step, agent: Agent, event: Action) -> Event:
    conversation.save(agent.workspace, agent.messages, agent.settings)
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v09.build(settings)
    budget = int(settings.number("AGENT_CONTEXT_TOKENS", 64_000)) * BYTES_PER_TOKEN
    memory, compactor = Memory(), Compactor(budget)
    agent.state += [memory, compactor]
    agent.tools.append(Remember)
    agent.commands["memory"] = lambda words: asyncio.to_thread(notes.manage, settings, words)
    agent.wrap(Input, compactor.fit)
    agent.wrap(Observation, compactor.fit)
    agent.wrap(Action, compactor.pin)
    agent.wrap(Input, memory.recall)
    if not settings.user:  # the queue keeps its users' conversations itself
        agent.wrap(Action, keep_conversation)
    if settings.resume:
        agent.messages = conversation.load(agent.workspace)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
