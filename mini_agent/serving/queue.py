"""The queue that both shells share: one user's tasks in order, different users' side by side."""

import asyncio
import json
import logging
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar
from weakref import WeakValueDictionary

from mini_agent.errors import UserError
from mini_agent.serving import conversation, uploads
from mini_agent.serving.store import Store, Task
from mini_agent.settings import Settings
from mini_agent.terminal import Build

INTERRUPTED = "A restart interrupted this task. The files it had written are kept. Send it again."
QUIET_SECONDS = 15  # after which a follower hears that we are still here
IDLE_SECONDS = 0.002  # a turn of the event loop this short had little to do
MAX_YIELDS = 10  # so that a flood of requests cannot stop the tasks
log = logging.getLogger("mini_agent")
T = TypeVar("T")


class Full(UserError):
    """The user has as many tasks open as they may."""


class Question(NamedTuple):
    number: int  # of its event, so that a late answer cannot be taken for the next question's
    text: str
    options: list[str]


class Queue:
    """Use it in `async with`, which picks up where the last process stopped."""

    store_class = Store
    poll_seconds: float = QUIET_SECONDS

    def __init__(self, build: Build, settings: Settings, name: str) -> None:
        if settings.model == "you":
            raise UserError("--model you needs the terminal. Serve with a real or scripted model.")
        self.build, self.settings, self.name = build, settings, name
        self.max_open = settings.number("AGENT_MAX_QUEUED", 10)
        self.patience = settings.number("AGENT_ANSWER_SECONDS", 3600)
        self.parallel = max(1, int(settings.number("AGENT_MAX_PARALLEL", 16)))
        self.slots = asyncio.Semaphore(self.parallel)
        trial = self._agent("")  # so that bad settings fail now, not in the first task
        trial.workspace.store.close()
        self.commands = list(trial.commands)
        self.store = self.store_class(settings.location("queues", name))
        self.workers: dict[str, asyncio.Task[None]] = {}  # by user
        self.jobs: dict[str, asyncio.Task[dict[str, Any]]] = {}  # these three, by task
        self.questions: dict[str, tuple[Question, asyncio.Future[str]]] = {}
        self.slot_holders: set[str] = set()
        self._changes: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._uploading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._turn = asyncio.Lock()
        self._requests: dict[tuple[str, str], deque[float]] = {}

    async def __aenter__(self) -> Self:
        if self.settings.database_url:
            raise UserError("Only v12 can share AGENT_DATABASE_URL. Unset it, or drop --stage.")
        for task in self.store.in_state("running"):
            self._end(task.id, stop_event("interrupted", INTERRUPTED))
        for task in self.store.in_state("waiting"):
            self._wake(task.user)
        return self

    async def __aexit__(self, *error: object) -> None:
        """Running tasks stay marked as running, so the next start reports them."""
        active = [*self.workers.values(), *self.jobs.values()]
        for each in active:
            each.cancel()
        await asyncio.gather(*active, return_exceptions=True)
        self.store.close()

    def submit(self, user: str, prompt: str) -> Task:
        """The task is on disk when this returns, so the caller may acknowledge it."""
        if len(self.store.open_tasks(user)) >= self.max_open:
            raise Full(
                f"You have {self.max_open:g} tasks open, the limit. Wait for one, or cancel."
            )
        with self.store.promise():
            task = self.store.add(user, self._with_uploads(user, prompt))
            self._start(task)
        return task

    def _start(self, task: Task) -> None:
        self._wake(task.user)

    def question(self, task_id: str) -> Question | None:
        question, answer = self.questions.get(task_id, (None, None))
        return question if answer and not answer.done() else None

    def state(self, task: Task) -> str:
        return "waiting for your answer" if self.question(task.id) else task.state

    def answer(self, task: Task, text: str) -> None:
        if not self.question(task.id):
            raise UserError("This task is not waiting for an answer.")
        self.questions[task.id][1].set_result(self._with_uploads(task.user, text))

    async def cancel(self, tasks: list[Task]) -> None:
        """When this returns, no more model calls will be made for these tasks."""
        jobs = [self.jobs[task.id] for task in tasks if task.id in self.jobs]
        for task in tasks:
            if self.store.get(task.id).state == "waiting":
                self._end(task.id, stop_event("cancelled"))
        for job in jobs:
            job.cancel()
        if jobs:
            await asyncio.wait(jobs)

    async def follow(self, task_id: str, after: int = 0) -> AsyncIterator[dict[int, Any]]:
        """A task's events by number, in batches, to its end. A quiet spell gives an empty one."""
        last_heard = -math.inf
        while True:
            changed = self._changes.setdefault(task_id, asyncio.Event())
            state, events = self.store.get(task_id).state, self.store.events(task_id, after)
            if events or state == "ended" or time.monotonic() - last_heard >= QUIET_SECONDS:
                last_heard = time.monotonic()
                yield events
            if state == "ended":
                return
            after = max(events, default=after)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.poll_seconds):
                    await changed.wait()

    def admit(self, user: str, route: str, count: int) -> float:
        """Count a request against `count` a minute. If it is one too many, say how long to wait."""
        times, now = self._requests.setdefault((user, route), deque(maxlen=count)), time.monotonic()
        if len(times) == count and (wait := times[0] + 60 - now) > 0:
            return wait
        times.append(now)
        return 0

    async def with_files(self, user: str, use: Callable[[Any], T]) -> T:
        """Call `use` with the user's sandbox, in a thread: a file can be 100 MB."""

        def call() -> T:
            sandbox = self._agent(user).workspace
            with closing(sandbox.store):
                return use(sandbox)

        return await asyncio.to_thread(call)

    async def upload(self, user: str, name: str, data: bytes) -> str:
        """Put a file in the user's sandbox, and mention it in their next task or answer."""
        async with self._uploading.setdefault(user, asyncio.Lock()):
            in_use = None if self.store.open_tasks(user) else self.store.uploads(user)
            path = await self.with_files(
                user, lambda files: uploads.save(files, name, data, in_use)
            )
            self.store.add_upload(user, path)
        return path

    async def forget(self, user: str) -> None:
        self._require_idle(user)
        await self.with_files(user, lambda files: conversation.save(files, [], self.settings))

    async def command(self, user: str, name: str, argument: str) -> str:
        """Run one of the agent's own commands, such as undo. `commands` has their names."""
        if name == "undo":
            self._require_idle(user)
        agent = await asyncio.to_thread(self._agent, user)
        with closing(agent.workspace.store):
            return str(await agent.commands[name](argument.strip()))

    def _require_idle(self, user: str) -> None:
        if self.store.open_tasks(user):
            raise UserError("A task is still open. Wait for it or cancel it first.")

    def _with_uploads(self, user: str, text: str) -> str:
        if paths := self.store.uploads(user):
            text = f"{text}\n\n(Files just uploaded: {', '.join(paths)})".strip()
            self.store.clear_uploads(user)
        return self.settings.redact(text)

    def _agent(self, user: str) -> Any:
        return self.build(replace(self.settings, user=f"{self.name}:{user}"))

    def _wake(self, user: str) -> None:
        if user not in self.workers:
            self.workers[user] = asyncio.create_task(self._work(user))

    async def _work(self, user: str) -> None:
        try:
            while tasks := self.store.open_tasks(user):
                task = tasks[0]
                job = self.jobs[task.id] = asyncio.create_task(self._run(task))
                await asyncio.wait([job])
                del self.jobs[task.id]
                self._leave_slot(task.id)
                if job.cancelled():
                    self._end(task.id, stop_event("cancelled"))
                elif error := job.exception():
                    self._end(task.id, failure(task.id, error))
                else:
                    self._end(task.id, job.result())
        finally:
            del self.workers[user]

    async def _run(self, task: Task) -> dict[str, Any]:
        await self._take_slot(task.id)
        self.store.update(task.id, state="running")
        agent = await asyncio.to_thread(self._agent, task.user)
        try:
            agent.messages = conversation.load(agent.workspace)
            for kind in agent.steps:
                agent.wrap(kind, self._in_turn)
            agent.ask = partial(self._ask, task.id, agent)
            agent.notify = lambda text: self._record(task.id, {"type": "notice", "text": text})
            async for event in agent.run(task.prompt):
                if (last := event.to_dict())["type"] != "stop":
                    self._record(task.id, last)
            return dict(last)
        finally:
            with suppress(asyncio.CancelledError):  # too late to cancel: the result stands
                await asyncio.shield(asyncio.to_thread(self._put_away, agent))

    async def _in_turn(self, step: Any, agent: Any, event: Any) -> Any:
        await self.idle()
        return await step(agent, event)

    async def idle(self) -> None:
        """Start a step when the event loop is idle: under load tasks wait, not requests."""
        async with self._turn:
            for _ in range(MAX_YIELDS):
                before = time.monotonic()
                await asyncio.sleep(0)
                if time.monotonic() - before < IDLE_SECONDS:
                    break

    def _put_away(self, agent: Any) -> None:
        with closing(agent.workspace.store):
            conversation.save(agent.workspace, agent.messages, self.settings)

    async def _ask(self, task_id: str, agent: Any, text: str, options: list[str]) -> str | None:
        """Pause the task. It gives up its slot, so that a slow answer holds up nobody else."""
        conversation.save(agent.workspace, agent.messages, self.settings)  # in case of a restart
        number = self._record(task_id, {"type": "question", "text": text, "options": options})
        future: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.questions[task_id] = Question(number, text, options), future
        self._leave_slot(task_id)
        try:
            async with asyncio.timeout(self.patience):
                answer: str | None = await future
        except TimeoutError:
            answer = None
        finally:
            del self.questions[task_id]
        await self._take_slot(task_id)
        return answer

    async def _take_slot(self, task_id: str) -> None:
        await self.slots.acquire()
        self.slot_holders.add(task_id)

    def _leave_slot(self, task_id: str) -> None:
        if task_id in self.slot_holders:
            self.slot_holders.remove(task_id)
            self.slots.release()

    def _record(self, task_id: str, event: dict[str, Any], key: str | None = None) -> int:
        if changed := self._changes.pop(task_id, None):
            changed.set()
        return self.store.record(task_id, self.settings.redact(json.dumps(event)), key)

    def _end(self, task_id: str, stop: dict[str, Any]) -> None:
        with self.store.promise():
            if self.store.get(task_id).state == "ended":
                return
            self._record(task_id, stop)
            said = self.settings.redact(json.dumps(stop))
            self.store.update(task_id, state="ended", stop=said, question=None)
        log.info("Task %s ended: %s", task_id, stop["reason"], extra={"task": task_id})


def stop_event(reason: str, answer: str = "") -> dict[str, Any]:
    return {"type": "stop", "reason": reason, "answer": answer, "files": [], "usage": {}}


def failure(task_id: str, error: BaseException) -> dict[str, Any]:
    """Log a fault, and make the ending that the user sees. Only a UserError's text is for them."""
    log.error("Task %s failed", task_id, exc_info=error)
    said = str(error) if isinstance(error, UserError) else "See the server's log."
    return stop_event("error", f"The task failed. {said}")
