"""A queue's tasks, run by DBOS. All that it knows is in the database, so any process can answer."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any, TypeVar, cast

from dbos import DBOS

from mini_agent.durable import engine
from mini_agent.durable.engine import patiently
from mini_agent.durable.store import SharedStore
from mini_agent.durable.worker import Worker
from mini_agent.errors import DatabaseDown
from mini_agent.serving import conversation, logs
from mini_agent.serving.queue import Question, TaskQueue, failure, stop_event
from mini_agent.serving.runner import notice
from mini_agent.serving.store import Task
from v02_structured import Agent

CANCEL_SECONDS = 5  # to wait for a worker to stop a task; it may be dead
log = logging.getLogger("mini_agent")
T = TypeVar("T")


class DurableRunner:
    """A request and its acknowledgement are one transaction in our own tables, with a row in
    `outbox`. The worker then hands that row to DBOS, which ignores a repeat."""

    poll_seconds = 0.25  # another process may have written

    def __init__(self, workflow: engine.Workflow, queue: TaskQueue) -> None:
        self.workflow, self.queue = workflow, queue
        self.name, self.settings, self.parallel = queue.name, queue.settings, queue.parallel
        self.store = SharedStore(queue.settings.location("queues", queue.name))
        self.active: dict[str, QueuedJob] = {}
        self.has_mail = asyncio.Event()
        self.is_stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        runners = [self]
        if self.settings.database_url:  # every process works for both shells
            name = "telegram" if self.name == "http" else "http"
            durable = partial(DurableRunner, self.workflow)
            other = TaskQueue(self.queue.build, self.settings, name, durable)
            other.slots = self.queue.slots
            runners.append(cast(DurableRunner, other.runner))
        for runner in runners:
            engine.hosts[runner.name] = runner.job
            runner.queue.take_over(runner.store.left_by_plain_queue())
        async with Worker(runners).working():
            yield

    def start(self, task: Task) -> None:
        with self.store.promise():
            self.store.update(task.id, is_durable=True)
            self.store.post(task.id, None, None)
        self.has_mail.set()

    def question(self, task_id: str) -> Question | None:
        if not (number := self.store.get(task_id).question):
            return None
        event = self.store.events(task_id, number - 1)[number]
        return Question(number, event["text"], event["options"])

    def answer(self, task_id: str, text: str | None) -> None:
        if number := self.store.get(task_id).question:
            self.store.update(task_id, question=None)
            self.store.post(task_id, str(number), json.dumps(text))
            self.has_mail.set()

    async def cancel(self, tasks: list[Task]) -> None:
        """The task's own worker ends it, so that its files and conversation are kept."""
        with self.store.promise():
            for task in tasks:
                self.store.update(task.id, is_cancelled=True)
                self.answer(task.id, None)
                if self.store.get(task.id).state == "waiting":
                    self.queue.end(task.id, stop_event("cancelled"))
        deadline = time.monotonic() + CANCEL_SECONDS
        for task in tasks:
            if job := self.active.get(task.id):
                job.cancel()
            while self.store.get(task.id).state != "ended" and time.monotonic() < deadline:
                await asyncio.sleep(0.05)

    def fail(self, task_id: str, why: str) -> None:
        if self.store.find(task_id):
            self.queue.end(task_id, stop_event("error", f"The task failed. {why}"))

    @asynccontextmanager
    async def job(self, task_id: str) -> AsyncIterator[engine.Job | None]:
        logs.task.set(task_id)
        task, turn = await patiently(self._claim, task_id)
        resume = partial(asyncio.to_thread, self.queue.resume_agent, task)
        try:
            agent = None if task.state == "ended" else await patiently(resume)
        except Exception as error:
            await self._give_up(task_id, error)
            agent = None
        if not agent:
            yield None
            return
        log.info("Task %s %s", task_id, "started" if task.state == "waiting" else "resumed")
        job = self.active[task_id] = QueuedJob(self.queue, agent, task, turn)
        try:
            with closing(agent.workspace.store):
                self._leave_if_stopping()
                yield job
        except Exception as error:
            await self._give_up(task_id, error)
        finally:
            if self.active.get(task_id) is job:
                del self.active[task_id]

    def _leave_if_stopping(self) -> None:
        if self.is_stopping:  # DBOS keeps the task pending, for another process
            raise asyncio.CancelledError

    async def _give_up(self, task_id: str, error: Exception) -> None:
        self._leave_if_stopping()
        await patiently(self.queue.end, task_id, failure(task_id, error))

    async def _claim(self, task_id: str) -> tuple[Task, int]:
        self._leave_if_stopping()
        async with self.store.kept():
            if (task := self.store.get(task_id)).state == "waiting":
                self.store.update(task_id, state="running")
            return task, self.store.next_turn(task_id)


class QueuedJob(engine.Job):
    def __init__(self, queue: TaskQueue, agent: Agent, task: Task, turn: int) -> None:
        super().__init__(agent, task.id, task.prompt, turn)
        self.queue, self.runner = queue, cast(DurableRunner, queue.runner)
        self.store, self.is_cancelled = self.runner.store, bool(task.is_cancelled)
        self.workflow_task = asyncio.current_task()
        agent.notify = self.notify

    def notify(self, text: str) -> None:
        try:
            self.queue.record(self.id, notice(text))
        except DatabaseDown:
            self.agent.workspace.store.db.has_failed = True  # so the step runs again
            raise

    async def run(self, step: Callable[[], Coroutine[Any, Any, T]]) -> T | None:
        async with self.queue.slots:
            await self.queue.idle()
            task = self.store.get(self.id)  # if it has ended, we were taken for dead
            self.is_cancelled |= bool(task.is_cancelled) or task.state == "ended"
            result = await super().run(step)
            await self.flush()  # before the checkpoint says that the step is done
            return result

    async def show(self, key: str, event: dict[str, Any]) -> None:
        if event["type"] != "stop":
            await patiently(self.queue.record, self.id, event, key)
        else:
            agent = self.agent
            await patiently(conversation.save, agent.workspace, agent.messages, agent.settings)
            await self.flush()
            await patiently(self._end, event)

    async def _end(self, stop: dict[str, Any]) -> None:
        async with self.store.kept():
            self.queue.end(self.id, stop)

    async def ask(self, key: str, text: str, options: list[str]) -> str | None:
        number = await patiently(self._announce, key, text, options)
        answer = await DBOS.recv_async(str(number), timeout_seconds=self.queue.patience)

        async def close() -> bool:
            return bool(await patiently(self.store.close_question, self.id, number))

        if answer is None and not await DBOS.run_step_async({"name": "close"}, close):
            answer = await DBOS.recv_async(str(number))  # it was acknowledged, and is on its way
        return None if answer is None else json.loads(answer)

    def _announce(self, key: str, text: str, options: list[str]) -> int:
        with self.store.promise():
            event = {"type": "question", "text": text, "options": options}
            if number := self.queue.record(self.id, event, key):
                self.store.update(self.id, question=number)
                if self.store.get(self.id).is_cancelled:
                    self.runner.answer(self.id, None)
            return self.store.number_of(self.id, key)
