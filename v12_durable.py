"""v12: a process dies, and twenty minutes of work die with it. And one machine is not enough.

The loop is already a chain of steps over plain data. So have DBOS save each step's result. After
a crash, any process runs the same loop from the top: finished steps return what was saved, at
once, and the first unfinished one runs for real.

Try it: mini-agent demo --stage v12    After a crash: python v12_durable.py --continue
"""

import asyncio
import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from dbos import DBOS

import v11_remote_tools as v11
from mini_agent import terminal
from mini_agent.database import DatabaseDown
from mini_agent.durable import engine, state
from mini_agent.durable import terminal as in_terminal
from mini_agent.durable.engine import Job
from mini_agent.durable.journal import Journal
from mini_agent.durable.queue import DurableQueue
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Input, Observation, Stop, Thought

KINDS = {kind.__name__.lower(): kind for kind in (Input, Thought, Action, Observation, Stop)}
DOUBT = "A crash interrupted the remote call {}. It may have happened. Send it again?"


@dataclass
class Saved(Event):
    """An event as a checkpoint holds it: what the user is shown, and any tool that it names."""

    shown: dict[str, Any]
    tool: list[Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        return self.shown

    @staticmethod
    def of(event: Event) -> "Saved":
        tool = getattr(event, "proposal", None) or getattr(event, "tool", None)
        return Saved(event.to_dict(), tool and [tool.tool_name(), tool.model_dump()])

    def revive(self, agent: Agent) -> Event:
        fields = dict(self.shown)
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


class Checkpoints:
    def __init__(self, job: Job) -> None:
        self.job, self.journal = job, Journal(job)
        self.agent: Agent = job.agent
        self.saved: state.State = {}  # the agent as it was at the last checkpoint
        self.count = 0
        self.answers: dict[str, str | None] = {}  # to this step's questions
        self.is_live = False  # whether a step has run in this process

    async def checkpoint(self, work: Any, *args: Any) -> dict[str, Any]:
        """Run `work` and save its result. Or, if that was done before a crash, only load it."""
        self.count += 1

        async def as_json() -> str:
            result = await work(*args)
            return json.dumps(result | {"state": state.changes(self.saved, state.of(self.agent))})

        result: dict[str, Any] = json.loads(await DBOS.run_step_async({"name": "step"}, as_json))
        self.saved = state.updated(self.saved, result["state"])
        state.restore(self.agent, self.saved)
        return result

    async def step(self, event: Event) -> Event:
        """A question is a wait *between* two checkpoints, so it needs no live process. The step
        then starts again, and finds its answer."""
        saved = event if isinstance(event, Saved) else Saved.of(event)
        self.answers = {}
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
                return {"question": waiting.args}
            except DatabaseDown:
                state.restore(self.agent, self.saved)
                await asyncio.sleep(0.5)

    async def once(self, saved: Saved) -> Event:
        """The journal takes back an earlier try's writes, which makes every file tool safe to
        repeat. Nothing can take back a remote call, so that is for the user to decide."""
        if not self.is_live and saved.shown["type"] != "input":
            await v11.connect(self.agent)  # connections are not data
        self.is_live = True
        was_cut_short, event = self.journal.begin(self.count), saved.revive(self.agent)
        if isinstance(event, Action) and isinstance(event.tool, v11.Remote):
            doubt = DOUBT.format(json.dumps(saved.tool, ensure_ascii=False))
            if was_cut_short:
                raise Waiting(doubt, ["yes", "no"])
            if not v11.is_yes(self.answers.get(doubt, "yes")):
                return Observation(f"It was interrupted, and not sent again. {v11.UNSURE}", True)
        return await self.agent.step(event)

    async def begin(self) -> dict[str, Any]:
        return {"files": await engine.patiently(self.agent.begin)}

    async def run(self) -> None:
        """v02's loop. Only `step` is new."""
        before = (await self.checkpoint(self.begin))["files"]
        event: Event = Input(self.job.prompt)
        while not isinstance(event, Stop):
            await self.job.show(f"event {self.count}", event.to_dict())
            event = await self.step(event)
        stop = await engine.patiently(self.agent.end, event, before)  # it waits out an outage
        await self.job.show("stop", stop.to_dict())


@DBOS.workflow(name="task")
async def workflow(host: str, task_id: str) -> None:
    """DBOS calls this for a new task, and again, in any process, for one that was cut short."""
    async with engine.hosts[host](task_id) as job:
        if job:
            agent, points = job.agent, Checkpoints(job)
            with (
                engine.swapped(agent, ask=points.ask),
                engine.swapped(agent.workspace, write=points.journal.write),
                engine.swapped(agent.model, send=points.journal.send),
            ):
                await points.run()


Queue = partial(DurableQueue, workflow)  # for the shells, in place of v05's


def build(settings: Settings) -> Agent:
    agent = v11.build(settings)
    if not settings.user:  # a shell's tasks reach the workflow through the queue
        in_terminal.install(workflow, agent)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
