"""The queue that both shells share: one user's tasks in order, different users' side by side."""

from __future__ import annotations

import asyncio
import json
import logging
import math
import shlex
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self, TypeVar, cast
from weakref import WeakValueDictionary

from mini_agent.errors import DatabaseDown, UserError
from mini_agent.protocols import Build, Message, Workspace
from mini_agent.scripting import jobs
from mini_agent.serving import conversation, uploads
from mini_agent.serving.store import Store, Task
from mini_agent.settings import Settings
from mini_agent.terminal.transcript import Transcript
from v02_structured import Agent, Completion, Stop

INTERRUPTED = "A restart interrupted this task. The files it had written are kept. Send it again."
UPLOADED = "(Files just uploaded: "
CALLS = ":calls:1"  # after a task's id: its calls to the model, as events; 1 is their format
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


class Runner(Protocol):
    """What runs a queue's tasks: `serving.runner`, or from v12 `durable.runner`."""

    poll_seconds: float  # how soon a follower looks for events that another process wrote

    @property
    def store(self) -> Store: ...
    def running(self) -> AbstractAsyncContextManager[None]: ...
    def start(self, task: Task) -> None: ...
    def question(self, task_id: str) -> Question | None: ...
    def answer(self, task_id: str, text: str) -> None: ...
    async def cancel(self, tasks: list[Task]) -> None: ...


class TaskQueue:
    """Use it in `async with`, which picks up where the last process stopped."""

    def __init__(
        self, build: Build, settings: Settings, name: str, runner: Callable[[TaskQueue], Runner]
    ) -> None:
        if settings.model == "you":
            raise UserError("--model you needs the terminal. Serve with a real or scripted model.")
        self.build, self.settings, self.name = build, settings, name
        self.max_open = settings.number("AGENT_MAX_QUEUED", 10)
        self.patience = settings.number("AGENT_ANSWER_SECONDS", 3600)
        self.parallel = max(1, int(settings.number("AGENT_MAX_PARALLEL", 16)))
        self.slots = asyncio.Semaphore(self.parallel)
        trial = self.agent_for("")  # so that bad settings fail now, not in the first task
        trial.workspace.store.close()
        self.commands = list(trial.commands)
        self._changes: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._uploading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._turn, self._stack = asyncio.Lock(), AsyncExitStack()
        self.runner = runner(self)
        self.store = self.runner.store

    async def __aenter__(self) -> Self:
        self._stack.callback(self.store.close)
        await self._stack.enter_async_context(self.runner.running())
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()

    def only_for(self, users: Collection[str]) -> Self:
        """Before it starts: cancel the tasks and drop the messages of anybody else."""
        with self.store.promise():
            for task in self.store.undelivered():
                if task.user not in users:
                    self.store.update(task.id, is_cancelled=task.state != "ended", delivered=True)
                    if task.state == "waiting":
                        self.end(task.id, stop_event("cancelled", "Its user's access was removed."))
                    elif self.question(task.id):  # wake it, so that it sees the cancel
                        self.runner.answer(task.id, "")
            left = [each["update_id"] for user, each in self.store.inbox() if user not in users]
            self.store.handled(left)
        return self

    def submit(self, user: str, prompt: str) -> Task:
        """The task is on disk when this returns, so the caller may acknowledge it."""
        if len(self.store.open_tasks(user)) >= self.max_open:
            raise Full(
                f"You have {self.max_open:g} tasks open, the limit. Wait for one, or cancel."
            )
        with self.store.promise():
            task = self.store.add(user, self._with_uploads(user, prompt))
            self.runner.start(task)
        return task

    def question(self, task_id: str) -> Question | None:
        return self.runner.question(task_id)

    def state(self, task: Task) -> str:
        return "waiting for your answer" if self.question(task.id) else task.state

    def answer(self, task: Task, text: str) -> None:
        with self.store.promise():
            if not self.question(task.id):
                raise UserError("This task is not waiting for an answer.")
            self.runner.answer(task.id, self._with_uploads(task.user, text))

    async def cancel(self, tasks: list[Task]) -> None:
        """When this returns, no more model calls will be made for these tasks."""
        await self.runner.cancel(tasks)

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
                async with asyncio.timeout(self.runner.poll_seconds):
                    await changed.wait()

    async def with_files(self, user: str, use: Callable[[Workspace], T]) -> T:
        """Call `use` with the user's sandbox, in a thread: a file can be 100 MB."""

        def call() -> T:
            sandbox = self.sandbox_of(user)
            with closing(sandbox.store), ExitStack() as stack:
                stack.callback(sandbox.claims.end)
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
        self.require_idle(user)
        await self.with_files(user, lambda files: conversation.save(files, [], self.settings))

    async def command(self, user: str, name: str, argument: str) -> str:
        """Run one of the agent's own commands, such as undo. `commands` has their names."""
        if name == "undo":
            self.require_idle(user)
        agent = await asyncio.to_thread(self.agent_for, user)
        with closing(agent.workspace.store):
            reply: str = await agent.commands[name](argument.strip())
            return reply

    def require_idle(self, user: str) -> None:
        if self.store.open_tasks(user):
            raise UserError("A task is still open. Wait for it or cancel it first.")

    def _with_uploads(self, user: str, text: str) -> str:
        if paths := self.store.uploads(user):
            text = f"{text}\n\n{UPLOADED}{', '.join(paths)})".strip()
            self.store.clear_uploads(user)
        return self.settings.redact(text)

    def settings_for(self, user: str) -> Settings:
        return replace(self.settings, user=f"{self.name}:{user}")

    def agent_for(self, user: str) -> Agent:
        return self.build(self.settings_for(user))

    def sandbox_of(self, user: str) -> Workspace:
        return cast(Workspace, self.agent_for(user).workspace)

    def resume_agent(self, task: Task) -> Agent:
        """The user's agent, with their conversation. Its runner must flush what it stores."""
        agent = self.agent_for(task.user)
        try:
            agent.workspace.store.defer_flushes()
            agent.messages = conversation.load(agent.workspace)
            if job := job_in(task.prompt):
                note = task.prompt.partition(UPLOADED)[
                    2
                ]  # a name may hold a comma, so it is not split
                added = [p for p in agent.workspace.sizes() if f", {p}," in f", {note[:-1]},"]
                jobs.without_model(agent, job[0], job[1:], added)
            elif self.name != "telegram":  # which has nowhere to show them
                self._record_calls(agent, task.id + CALLS)
        except BaseException:
            agent.workspace.store.close()
            raise
        return agent

    def _record_calls(self, agent: Agent, stream: str) -> None:
        transcript = Transcript(agent.settings, "")

        async def record(send: Any, messages: list[Message], form: Any) -> Completion:
            completion = await transcript.watch(send, messages, form)
            with suppress(DatabaseDown):  # the reply is paid for, and matters more
                self.record(stream, transcript.calls.pop())
            return completion

        agent.model.wrap(record)

    def take_over(self, tasks: list[Task]) -> None:
        """What a plain runner left. It kept no checkpoints, so a running task cannot go on."""
        for task in tasks:
            if task.state == "running":
                self.end(task.id, stop_event("interrupted", INTERRUPTED))
            else:
                self.runner.start(task)

    async def idle(self) -> None:
        """Start a step when the event loop is idle: under load tasks wait, not requests."""
        async with self._turn:
            for _ in range(MAX_YIELDS):
                before = time.monotonic()
                await asyncio.sleep(0)
                if time.monotonic() - before < IDLE_SECONDS:
                    break

    def record(self, task_id: str, event: dict[str, Any], key: str | None = None) -> int:
        if changed := self._changes.pop(task_id, None):
            changed.set()
        return self.store.record(task_id, self.settings.redact(json.dumps(event)), key)

    def end(self, task_id: str, stop: dict[str, Any]) -> None:
        with self.store.promise():
            if self.store.get(task_id).state == "ended":
                return
            self.record(task_id, stop)
            said = self.settings.redact(json.dumps(stop))
            self.store.update(task_id, state="ended", stop=said, question=None)
        log.info("Task %s ended: %s", task_id, stop["reason"], extra={"task": task_id})


OpenQueue = Callable[[Build, Settings, str], TaskQueue]  # a stage's way to make one


def job_in(prompt: str) -> list[str]:
    """The words of "/run FILE.py NAME=VALUE...", which is a task for no model."""
    with suppress(ValueError):
        return shlex.split(prompt.partition("\n")[0])[1:] if prompt.startswith("/run ") else []
    raise UserError("A quotation mark after /run is not closed.")


def stop_event(reason: str, answer: str = "") -> dict[str, Any]:
    return Stop(reason, answer).to_dict()


def failure(task_id: str, error: BaseException) -> dict[str, Any]:
    """Log a fault, and make the ending that the user sees. Only a UserError's text is for them."""
    is_ours = not isinstance(error, UserError)
    log.error("Task %s failed: %s", task_id, error, exc_info=error if is_ours else None)
    said = "See the server's log." if is_ours else str(error)
    return stop_event("error", f"The task failed. {said}")
