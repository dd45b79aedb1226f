"""Starting and stopping DBOS, and the job that a workflow is given."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from mini_agent.errors import DatabaseDown
from mini_agent.settings import Location
from mini_agent.workspace import postgres
from mini_agent.workspace.database import flush, open_database
from v02_structured import Agent

# DBOS resumes only tasks of this version. Its default, a hash of the source, would strand them all
# when a comment changed. Each checkpoint has a format of its own: see `state.FORMAT`.
VERSION = "1"
T = TypeVar("T")
Workflow = Callable[[str, str], Coroutine[Any, Any, None]]


class Job:
    """One task, as this process sees it. A subclass says where its events and questions go."""

    def __init__(self, agent: Agent, task_id: str, prompt: str, turn: int) -> None:
        self.agent, self.id, self.prompt = agent, task_id, prompt
        self.turn = turn  # it grows each time that a process takes the task
        self.is_cancelled = False
        self.running: asyncio.Task[Any] | None = None

    async def show(self, key: str, event: dict[str, Any]) -> None:
        """After a crash the same events come again, under the same keys."""
        raise NotImplementedError

    async def ask(self, key: str, text: str, options: list[str]) -> str | None:
        raise NotImplementedError

    async def flush(self) -> None:
        """Wait, in a thread, until all that the task has stored would outlast a power cut."""
        await asyncio.to_thread(flush, self.agent.workspace.store.path)

    def cancel(self) -> None:
        if self.running and not self.is_cancelled:
            self.running.cancel()
        self.is_cancelled = True

    async def run(self, step: Callable[[], Coroutine[Any, Any, T]]) -> T | None:
        """In a task of its own, so that the user's cancel ends the step and a shutdown does not
        pass for one. None if the user got there first."""
        if self.is_cancelled:
            return None
        self.running = task = asyncio.create_task(step())
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return None if task.cancelled() else task.result()


# A workflow's arguments are plain data, so it finds its job by the name of a host.
hosts: dict[str, Callable[[str], AbstractAsyncContextManager[Job | None]]] = {}


@asynccontextmanager
async def running(place: Location, executor: str) -> AsyncIterator[None]:
    """No two live processes may share `executor`, or both would run its tasks."""
    if isinstance(place, Path):
        open_database(place).close()  # so that only its owner can read it
    url = f"sqlite:///{place}" if isinstance(place, Path) else postgres.for_sqlalchemy(place.url)
    logging.getLogger("dbos").handlers[:] = [logging.NullHandler()]  # ours redact; its own do not
    config: DBOSConfig = {
        "name": "mini-agent",
        "system_database_url": url,
        "application_version": VERSION,
        "executor_id": executor,
        "serializer": DBOSPortableJSONSerializer(),  # the default is pickle
        "log_level": "WARNING",
        "sys_db_pool_size": 8,
        "notification_listener_polling_interval_sec": 0.1,
    }
    DBOS(config=config)
    try:
        try:
            DBOS.launch()  # on this loop, so that workflows run here
        except postgres.FAILURES as error:
            said = str(error).partition("\n")[0]
            raise DatabaseDown(f"Cannot open the checkpoints in {place} ({said}).") from None
        yield
    finally:
        loop = asyncio.get_running_loop()
        # In a thread, as it waits for threads that need this loop. It is too late for Ctrl-C.
        with ThreadPoolExecutor(1) as thread:
            destroyed = loop.run_in_executor(thread, DBOS.destroy)
            while not destroyed.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([destroyed])
        loop.set_default_executor(ThreadPoolExecutor())  # DBOS had put its own there


async def patiently(call: Callable[..., Any], *args: Any) -> Any:
    """Wait out a restart of the database."""
    while True:
        try:
            result = call(*args)
            return await result if isinstance(result, Awaitable) else result
        except DatabaseDown:
            await asyncio.sleep(0.5)


@contextmanager
def swapped(target: Any, **attributes: Any) -> Iterator[None]:
    """Replace attributes for one task. A terminal's agent goes on to the next."""
    originals = {name: getattr(target, name) for name in attributes}
    vars(target).update(attributes)
    try:
        yield
    finally:
        vars(target).update(originals)
