"""A process that takes tasks from DBOS, and the chores that DBOS leaves to it."""

import asyncio
import logging
import os
import socket
import threading
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID
from dbos import error as dbos_errors

from mini_agent.durable import engine
from mini_agent.errors import DatabaseDown
from mini_agent.workspace.postgres import Connection

QUEUE = "tasks"
POLL_SECONDS = 0.2
DEAD_AFTER = "6 seconds"  # without a heartbeat
ENDED = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
WORKERS = "CREATE TABLE IF NOT EXISTS workers (id TEXT PRIMARY KEY, seen TIMESTAMPTZ)"
log = logging.getLogger("mini_agent")


class Worker:
    def __init__(self, queues: list[Any]) -> None:
        self.queues, first = {queue.name: queue for queue in queues}, queues[0]
        self.slots = self.room = first.parallel
        self.place = first.settings.location("queues", f"{first.name}_checkpoints")
        self.stopping = threading.Event()
        # SQLite has one process at a time, which DBOS gives the last one's tasks at once.
        self.id, self.db = "only", None
        if first.settings.database_url:
            self.id = f"{socket.gethostname()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
            self.db = Connection(first.settings.location("queues", "workers"), "heartbeat")
            self.db.executescript(WORKERS)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        self.beat()  # before taking any task
        heart = threading.Thread(target=self.keep_beating, daemon=True)  # a busy loop is not dead
        heart.start()
        try:
            async with engine.running(self.place, self.id):
                self.queue = await DBOS.register_queue_async(
                    QUEUE,
                    worker_concurrency=self.slots,
                    partition_concurrency=1,  # one user's tasks, in order
                    polling_interval_sec=POLL_SECONDS,
                    on_conflict="always_update",
                )
                chores = [asyncio.create_task(self.deliver(q)) for q in self.queues.values()]
                chores.append(asyncio.create_task(self.tidy()))
                log.info("Worker %s has %d slots", self.id, self.slots)
                try:
                    yield
                finally:
                    for each in self.queues.values():
                        each.is_stopping = True
                    jobs = [job for each in self.queues.values() for job in each.active.values()]
                    for task in (tasks := chores + [job.workflow_task for job in jobs]):
                        task.cancel()
                    await asyncio.wait(tasks, timeout=3)
        finally:
            self.stopping.set()
            heart.join()
            with suppress(DatabaseDown):  # so that the others take our tasks at once
                _ = self.db and self.db.execute("DELETE FROM workers WHERE id = ?", [self.id])

    def beat(self) -> None:
        if self.db:
            upsert = (
                "INSERT INTO workers VALUES (?, now()) ON CONFLICT (id) DO UPDATE SET seen = now()"
            )
            self.db.execute(upsert, [self.id])

    def keep_beating(self) -> None:
        while not self.stopping.wait(1):
            with self.surviving():
                self.beat()

    async def deliver(self, queue: Any) -> None:
        """Hand new tasks and answers to DBOS, and pass on cancels from other processes."""
        while True:
            queue.has_mail.clear()
            with self.surviving():
                for place, task, topic, message in queue.store.outbox():
                    await asyncio.to_thread(self.hand_over, queue, task, topic, message)
                    queue.store.posted(place)
                for task in queue.store.cancelled() if queue.active else []:
                    if job := queue.active.get(task.id):
                        job.cancel()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await queue.has_mail.wait()

    def hand_over(self, queue: Any, task: Any, topic: str | None, message: str) -> None:
        if topic is None:
            user = f"{queue.name}:{task.user}"
            with (
                SetWorkflowID(task.id),
                SetEnqueueOptions(queue_partition_key=user, priority=task.place),
            ):
                DBOS.enqueue_workflow(QUEUE, queue.workflow, queue.name, task.id)
        else:
            with suppress(dbos_errors.DBOSNonExistentWorkflowError):  # it has ended
                DBOS.send(task.id, message, topic, idempotency_key=f"{task.id}:{topic}")

    async def tidy(self) -> None:
        while True:
            with self.surviving():
                await self.rescue()
                await self.forget_ended()
                # DBOS counts a task that waits for an answer as running, so allow for those.
                room = self.slots + sum(each.store.count_asking() for each in self.queues.values())
                if room != self.room:
                    await asyncio.to_thread(self.queue.set_worker_concurrency, room)
                    self.room = room
            await asyncio.sleep(1)

    async def rescue(self) -> None:
        """DBOS would leave a dead worker's tasks pending for ever."""
        if not self.db:
            return
        pending = await DBOS.list_workflows_async(status="PENDING", load_input=False)
        long_ago = f"now() - interval '{DEAD_AFTER}'"
        # Just after Postgres restarts, everybody looks dead.
        self.db.execute(
            f"DELETE FROM workers WHERE greatest(seen, pg_postmaster_start_time()) < {long_ago}"
        )
        alive = {worker for (worker,) in self.db.execute("SELECT id FROM workers")}
        if dead := {str(each.executor_id) for each in pending} - alive - {self.id}:
            for handle in await DBOS.recover_workflows_async(sorted(dead)):
                log.info(
                    "Task %s lost its worker",
                    handle.workflow_id,
                    extra={"task": handle.workflow_id},
                )

    async def forget_ended(self) -> None:
        """An ended task's checkpoints are of no more use. Its events and files stay."""
        ended = await DBOS.list_workflows_async(
            status=ENDED, limit=200, load_input=False, load_output=False
        )
        for workflow in ended:
            for queue in self.queues.values() if workflow.status != "SUCCESS" else []:
                queue.fail(workflow.workflow_id, "Its workers kept dying. See their logs.")
        if ended:
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in ended])

    @staticmethod
    @contextmanager
    def surviving() -> Iterator[None]:
        """A chore that fails is done next time round."""
        try:
            yield
        except DatabaseDown as error:
            log.debug("%s", error)
        except Exception as error:
            log.warning("A chore failed: %s", str(error).partition("\n")[0])
