"""v12: a process dies, and twenty minutes of work die with it. And one machine is not enough.

The loop is already a chain of steps over plain data. So have DBOS save each step's result. After
a crash, any process runs the same loop from the top: finished steps return what was saved, at
once, and the first unfinished one runs for real.

Try it: mini-agent demo --stage v12    After a crash: python further/v12_durable.py --continue
"""

import asyncio
import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from dbos import DBOS

import v11_remote_tools as v11
from mini_agent import terminal
from mini_agent.durable import engine, state
from mini_agent.durable import terminal as in_terminal
from mini_agent.durable.calls import Calls
from mini_agent.durable.journal import Journal
from mini_agent.durable.runner import DurableRunner
from mini_agent.errors import DatabaseDown
from mini_agent.protocols import Irreversible, at_most_once
from mini_agent.serving.queue import TaskQueue
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Input, Observation, Stop, Thought, is_yes

KINDS = {kind.__name__.lower(): kind for kind in (Input, Thought, Action, Observation, Stop)}
DOUBT = "A crash interrupted the remote call {}. It may have happened. Send it again?"


@dataclass
class Saved(Event):
    """An event as a checkpoint holds it: what the user is shown, and any tool that it names."""

    shown: dict[str, Any]
    tool: list[Any] | None = None
    pictures: list[str] | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.shown

    @staticmethod
    def of(event: Event) -> "Saved":
        tool = getattr(event, "proposal", None) or getattr(event, "tool", None)
        call = tool and [tool.tool_name(), tool.model_dump(mode="json")]
        return Saved(event.to_dict(), call, getattr(event, "pictures", None))

    def revive(self, agent: Agent) -> Event:
        fields: Any = self.shown | ({"pictures": self.pictures} if self.pictures else {})
        kind = KINDS[fields.pop("type")]
        if not self.tool:
            return kind(**fields)
        name, arguments = self.tool
        for tool in agent.tools:
            if tool.tool_name() == name:
                call = tool.model_validate(arguments)
                return Action(call) if kind is Action else Thought(fields["text"], call)
        return Observation(f"{name} has gone since a restart. {v11.UNSURE}", is_error=True)


class Waiting(BaseException):
    """Leaves a step that needs an answer. It is no Exception, or `act` would catch it."""


def roll_back(journal: Journal, step: int) -> bool:
    """Undo an earlier try at this step, if there was one: any file tool is then safe to repeat."""
    with journal.starting(step) as written:
        for path, before in written or []:
            if before is None:
                journal.store.remove(path)
            else:
                with journal.sandbox.claims.writing(path):
                    journal.store.write(path, before)
    return written is not None


class Checkpoints:
    def __init__(self, job: engine.Job) -> None:
        self.job, self.journal = job, Journal(job)
        self.agent = job.agent
        self.saved: state.State = {}  # the agent as it was at the last checkpoint
        self.count = self.first = 0  # checkpoints: so far, and before this step
        self.answers: dict[str, str | None] = {}  # to this step's questions
        self.is_live = False  # whether a step has run in this process

    async def checkpoint(self, work: Any, *args: Any) -> dict[str, Any]:
        """Run `work` and save its result. Or, if that was done before a crash, only load it."""
        self.count += 1

        async def as_json() -> str:
            return state.encoded(await work(*args), self.saved, self.agent)

        result = state.decoded(await DBOS.run_step_async({"name": "step"}, as_json))
        self.saved = state.updated(self.saved, result["state"])
        state.restore(self.agent, self.saved)
        return result

    async def step(self, event: Event) -> Event:
        """A question is a wait *between* two checkpoints, so it needs no live process. The step
        then starts again, and finds its answer."""
        saved = event if isinstance(event, Saved) else Saved.of(event)
        self.answers, self.first = {}, self.count
        while "question" in (result := await self.checkpoint(self.attempt, saved)):
            text, options = result["question"]
            self.answers[text] = await self.job.ask(f"question {self.count}", text, options)
        saved = Saved(**result["event"])
        return saved.revive(self.agent) if saved.shown["type"] == "stop" else saved

    async def ask(self, text: str, options: list[str]) -> str | None:
        if text not in self.answers:
            raise Waiting(text, options)
        return self.answers[text]

    async def attempt(self, saved: Saved) -> dict[str, Any]:
        """A step that was cut short runs again, so each try starts from the last checkpoint."""
        while True:
            try:
                event = await self.job.run(partial(self.once, saved)) or Stop("cancelled")
                self.journal.check()
                return {"event": vars(Saved.of(event))}
            except Waiting as waiting:
                state.restore(self.agent, self.saved)
                roll_back(self.journal, self.count)  # v15's scripts may write before they ask
                return {"question": waiting.args}
            except DatabaseDown:
                state.restore(self.agent, self.saved)
                await asyncio.sleep(0.5)

    async def once(self, saved: Saved) -> Event:
        """Run a step for real. A call that cannot be rolled back is the user's to repeat."""
        if not self.is_live and saved.shown["type"] != "input":
            await state.reconnect(self.agent)
        self.is_live = True
        was_cut_short, event = roll_back(self.journal, self.count), saved.revive(self.agent)
        if isinstance(event, Action) and isinstance(event.tool, Irreversible):
            if not await self.may_send(json.dumps(saved.tool, ensure_ascii=False), was_cut_short):
                return Observation(f"It was interrupted, and not sent again. {v11.UNSURE}", True)
            await self.job.flush()  # the journal must know of the call before it is made
        at_most_once.set(Calls(self.job, self.first, self.count, self.may_send, self.answers).once)
        return await Agent.step(self.agent, event)

    async def may_send(self, call: str, was_cut_short: bool) -> bool:
        if was_cut_short:
            raise Waiting(DOUBT.format(call), ["yes", "no"])
        return is_yes(self.answers.get(DOUBT.format(call), "yes"))

    async def begin(self) -> dict[str, Any]:
        async def files() -> dict[str, Any]:
            return {"files": await engine.patiently(Agent.begin, self.agent)}

        return dict((await self.checkpoint(files))["files"])

    async def run(self) -> None:
        """v02's own loop, in which the beginning and each step are now checkpoints."""
        end = partial(engine.patiently, Agent.end, self.agent)  # it waits out an outage
        with engine.swapped(self.agent, begin=self.begin, step=self.step, end=end, ask=self.ask):
            async for event in Agent.run(self.agent, self.job.prompt):
                key = "stop" if isinstance(event, Stop) else f"event {self.count}"
                await self.job.show(key, event.to_dict())


@DBOS.workflow(name="task")
async def workflow(host: str, task_id: str) -> None:
    """DBOS calls this for a new task, and again, in any process, for one that was cut short."""
    async with engine.hosts[host](task_id) as job:
        if job:
            points = Checkpoints(job)
            with points.journal.watching():
                await points.run()


Queue = partial(TaskQueue, runner=partial(DurableRunner, workflow))  # in place of the plain one


def durable(agent: Agent) -> Agent:
    """`mini-agent` does this to the later stages too."""
    if not agent.settings.user:  # a shell's tasks reach the workflow through the queue
        agent.state.append(agent.workspace.claims)
        in_terminal.install(workflow, agent)
    return agent


def build(settings: Settings) -> Agent:
    return durable(v11.build(settings))


if __name__ == "__main__":
    terminal.main(build, __doc__)
