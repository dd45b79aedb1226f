"""The plain runner: a queue's tasks run in this process, and a restart interrupts them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from mini_agent.errors import UserError
from mini_agent.protocols import Build, Progress
from mini_agent.serving import conversation
from mini_agent.serving.queue import QUIET_SECONDS, Question, TaskQueue, failure, stop_event
from mini_agent.serving.store import Store, Task
from mini_agent.settings import Settings
from mini_agent.workspace import database
from v02_structured import Agent, Event


def notice(text: str) -> dict[str, Any]:
    return {"type": "progress" if isinstance(text, Progress) else "notice", "text": text}


class Job:
    """One running task: its prompt, and where its events and questions go."""

    def __init__(self, queue: TaskQueue, task: Task) -> None:
        self.queue, self.id, self.prompt = queue, task.id, task.prompt
        self.agent: Agent
        self.stop: dict[str, Any] = {}
        self.asking: tuple[Question, asyncio.Future[str]] | None = None
        self.has_slot = False

    def record(self, event: dict[str, Any]) -> None:
        if event["type"] == "stop":
            self.stop = event  # nobody hears of it until the conversation is saved
        else:
            self.queue.record(self.id, event)

    def notify(self, text: str) -> None:
        self.record(notice(text))

    async def ask(self, text: str, options: list[str]) -> str | None:
        """Pause the task. It gives up its slot, so that a slow answer holds up nobody else."""
        self.save_conversation()  # in case of a restart
        number = self.queue.record(self.id, {"type": "question", "text": text, "options": options})
        future: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.asking = Question(number, text, options), future
        self.leave_slot()
        try:
            async with asyncio.timeout(self.queue.patience):
                answer: str | None = await future
        except TimeoutError:
            answer = None
        finally:
            self.asking = None
        await self.take_slot()
        return answer

    def save_conversation(self) -> None:
        conversation.save(self.agent.workspace, self.agent.messages, self.queue.settings)

    async def take_slot(self) -> None:
        await self.queue.slots.acquire()
        self.has_slot = True

    def leave_slot(self) -> None:
        if self.has_slot:
            self.has_slot = False
            self.queue.slots.release()


class PlainRunner:
    poll_seconds: float = QUIET_SECONDS

    def __init__(self, queue: TaskQueue) -> None:
        self.queue = queue
        self.store = Store(queue.settings.location("queues", queue.name))
        self.workers: dict[str, asyncio.Task[None]] = {}  # by user
        self.jobs: dict[str, Job] = {}  # these two, by task
        self.runs: dict[str, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self.queue.settings.database_url:
            raise UserError("AGENT_DATABASE_URL needs v12 or later. Unset it, or drop --stage.")
        self.queue.take_over(self.store.in_state("running") + self.store.in_state("waiting"))
        try:
            yield
        finally:  # running tasks stay marked as running, so the next start reports them
            active = [*self.workers.values(), *self.runs.values()]
            for each in active:
                each.cancel()
            await asyncio.gather(*active, return_exceptions=True)

    def start(self, task: Task) -> None:
        if task.user not in self.workers:
            self.workers[task.user] = asyncio.create_task(self._work(task.user))

    def question(self, task_id: str) -> Question | None:
        asking = self.jobs[task_id].asking if task_id in self.jobs else None
        return asking[0] if asking and not asking[1].done() else None

    def answer(self, task_id: str, text: str) -> None:
        if asking := self.jobs[task_id].asking:
            asking[1].set_result(text)

    async def cancel(self, tasks: list[Task]) -> None:
        runs = [self.runs[task.id] for task in tasks if task.id in self.runs]
        for task in tasks:
            if self.store.get(task.id).state == "waiting":
                self.queue.end(task.id, stop_event("cancelled"))
        for run in runs:
            run.cancel()
        if runs:
            await asyncio.wait(runs)

    async def _work(self, user: str) -> None:
        try:
            while tasks := self.store.open_tasks(user):
                job = self.jobs[tasks[0].id] = Job(self.queue, tasks[0])
                run = self.runs[job.id] = asyncio.create_task(self._run(job, tasks[0]))
                await asyncio.wait([run])
                del self.jobs[job.id], self.runs[job.id]
                job.leave_slot()
                if run.cancelled():
                    job.stop = stop_event("cancelled")
                elif error := run.exception():
                    job.stop = failure(job.id, error)
                async with self.store.kept():
                    self.queue.end(job.id, job.stop)
        finally:
            del self.workers[user]

    async def _run(self, job: Job, task: Task) -> None:
        await job.take_slot()
        self.store.update(job.id, state="running")
        # Outside the `try`: a conversation that could not be loaded must not be saved over.
        job.agent = agent = await asyncio.to_thread(self.queue.resume_agent, task)
        try:
            for kind in agent.steps:
                agent.wrap(kind, self._in_turn)
            agent.ask, agent.notify = job.ask, job.notify
            async for event in agent.run(job.prompt):
                job.record(event.to_dict())
        finally:
            with suppress(asyncio.CancelledError):  # too late to cancel: the result stands
                await asyncio.shield(asyncio.to_thread(self._put_away, job))

    async def _in_turn(self, step: Callable[..., Awaitable[Event]], *arguments: object) -> Event:
        await self.queue.idle()
        return await step(*arguments)

    def _put_away(self, job: Job) -> None:
        with closing(job.agent.workspace.store):
            job.save_conversation()
            database.flush(job.agent.workspace.store.path)


def open_queue(build: Build, settings: Settings, name: str) -> TaskQueue:
    """One user's tasks run in order, and different users' side by side."""
    return TaskQueue(build, settings, name, PlainRunner)
