"""Durable tasks in a terminal. The folder is on this computer, so the checkpoints are too."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, NamedTuple

from dbos import DBOS, PortableWorkflowError, SetWorkflowID
from dbos import error as dbos_errors

from mini_agent.durable import engine
from mini_agent.errors import UserError
from mini_agent.protocols import Unfinished
from mini_agent.workspace import database, postgres
from v02_structured import Agent

KEY = "unfinished_task"


class Shown(NamedTuple):
    data: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self.data

    @property
    def reason(self) -> str:
        return str(self.data["reason"])


class TerminalJob(engine.Job):
    def __init__(self, agent: Agent, task_id: str, prompt: str) -> None:
        super().__init__(agent, task_id, prompt, turn=1)  # a lock keeps others out
        self.keyboard, self.is_resumed = agent.ask, False
        self.events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    async def show(self, key: str, event: dict[str, Any]) -> None:
        is_loaded = self.is_resumed and not self.running and event["type"] != "stop"
        self.events.put_nowait(event | {"is_loaded": True} if is_loaded else event)
        await self.events.join()  # it is on the screen before the next step starts

    async def ask(self, key: str, text: str, options: list[str]) -> str | None:
        async def read() -> str | None:
            try:
                return await self.keyboard(text, options)
            except asyncio.CancelledError:  # Ctrl-C at the prompt
                self.cancel()
                return None

        return await DBOS.run_step_async({"name": "answer"}, read)


def install(workflow: engine.Workflow, agent: Agent) -> None:
    """Give the agent a durable `run`, and the task that the last process left, if it died."""
    if prompt := agent.workspace.store.get(KEY, {}).get("prompt"):
        agent.state.append(Unfinished(prompt))
    vars(agent).update(run=partial(run, workflow, agent, agent.run))


async def run(
    workflow: engine.Workflow, agent: Agent, plain_run: Callable[[str], Any], prompt: str
) -> AsyncIterator[Any]:
    """Stands in for `Agent.run`."""
    path = agent.settings.home / "checkpoints" / f"{agent.settings.workspace_id}.db"
    if not (lock := database.lock(path.with_suffix(".lock"))):
        if agent.settings.resume and Unfinished(prompt) in agent.state:
            raise UserError("That task is still running, in another process. Wait for it.")
        agent.notify("Another task is running on this folder, so this one has no checkpoints.")
        async for event in plain_run(prompt):
            yield event
        return
    with closing(lock):
        try:
            async with engine.running(path, uuid.uuid4().hex):
                async for event in _follow(workflow, agent, prompt):
                    yield event
        except (*postgres.FAILURES, dbos_errors.DBOSException, PortableWorkflowError) as error:
            said = str(getattr(error, "orig", error)).partition("\n")[0][:200]
            fix = "If the disk is full, make room. Its files so far are in the sandbox"
            raise OSError(f"This task could not be saved ({said}). {fix}.") from None


async def _follow(workflow: engine.Workflow, agent: Agent, prompt: str) -> AsyncIterator[Shown]:
    store, task_id = agent.workspace.store, uuid.uuid4().hex
    earlier = [each.workflow_id for each in await DBOS.list_workflows_async()]
    last = store.get(KEY, {})
    is_resumed = agent.settings.resume and last.get("prompt") == prompt and last["id"] in earlier
    job = TerminalJob(agent, last["id"] if is_resumed else task_id, prompt)
    engine.hosts["terminal"] = lambda _: nullcontext(job)
    store.put(KEY, {"id": job.id, "prompt": prompt})
    if is_resumed:
        job.is_resumed = True
        agent.notify("Carrying on from the last checkpoint. The steps before it do not run again.")
        handle = await DBOS.resume_workflow_async(job.id)
    else:
        await DBOS.delete_workflows_async(earlier)
        with SetWorkflowID(job.id):
            handle = await DBOS.start_workflow_async(workflow, "terminal", job.id)
    ended = asyncio.ensure_future(handle.get_result(polling_interval_sec=0.05))
    while not ended.done():
        coming = asyncio.ensure_future(job.events.get())
        try:
            await asyncio.wait([coming, ended], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:  # Ctrl-C
            job.cancel()
        if not coming.cancel():
            if coming.result()["type"] == "stop":
                store.put(KEY, {})
            yield Shown(coming.result())
            job.events.task_done()
    ended.result()
    await DBOS.delete_workflow_async(job.id)
