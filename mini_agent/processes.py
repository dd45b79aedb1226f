"""Work that may never end runs in a process of its own, because a process can be stopped."""

import asyncio
import atexit
import inspect
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from types import SimpleNamespace
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import psutil

from mini_agent.errors import UserError
from mini_agent.worker import IDLE_SECONDS, PATIENCE

T = TypeVar("T")
WORKER = Path(__file__).with_name("worker.py")
LARGE = 1024**2  # bytes of input
SECONDS = 120  # for `aside`
# Large input takes memory, so few such calls run at once. The rest never wait behind those.
SLOTS = {True: max(2, os.cpu_count() or 2), False: 16}
LIGHT_SECONDS = 3
TICK = 0.3  # seconds between looks at a worker
NICE = 5  # a third of an ordinary process's share of the CPU: less would starve it
MAX_IDLE = 4  # workers
owner = ContextVar("owner", default="")  # the workspace that is being worked for
_idle: dict[Popen[bytes], tuple[str, float]] = {}  # whose each is, and since when it has waited
_idle_lock = threading.Lock()
_threads = ThreadPoolExecutor(2 * sum(SLOTS.values()))  # they carry input and results
_slots: WeakKeyDictionary[Any, dict[bool, asyncio.Semaphore]] = WeakKeyDictionary()


async def aside(function: Callable[..., T], *args: Any) -> T:
    """Call something that is slow on a large file, without holding up the event loop.

    A method, such as a workspace's, mostly waits for its database, and gets a thread. A plain
    function works on its input, and would hold Python's lock even there: it gets a process."""
    if not inspect.isfunction(function):
        return await in_thread(function, *args)
    if any(isinstance(each, bytes) and len(each) > LARGE for each in args):
        return cast(T, await isolated(function, *args, seconds=SECONDS))
    return cast(T, function(*args))


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    call = asyncio.ensure_future(asyncio.to_thread(function, *args))
    try:
        return await asyncio.shield(call)
    except asyncio.CancelledError:  # a thread cannot be stopped, and must not write after the end
        await asyncio.gather(call, return_exceptions=True)
        raise


async def isolated(function: Callable[..., T], *args: Any, seconds: float, advice: str = "") -> T:
    """Call a module's function in another process, with limits on its time and memory. `seconds`
    leaves out the time that it waits for a CPU. The process may serve the same `owner` again, and
    never anyone else."""
    if (loop := asyncio.get_running_loop()) not in _slots:
        _slots[loop] = {is_large: asyncio.Semaphore(count) for is_large, count in SLOTS.items()}
    pieces = await loop.run_in_executor(_threads, _pickled, (function, args, seconds))
    async with _slots[loop][is_large := sum(map(len, pieces)) > LARGE]:
        process, outcome, is_light = _hire(), None, False
        exchange = loop.run_in_executor(_threads, _exchange, process, pieces)
        try:
            spent = await _watch(process.pid, exchange, seconds, advice)
            outcome, is_light = exchange.result(), not is_large and spent < LIGHT_SECONDS
        finally:
            if outcome and is_light and owner.get():
                _rest(process)
            else:  # heavy work leaves a process large
                kill(process)
                await asyncio.wait([exchange])
                _threads.submit(_dismiss, process)
    if not outcome:
        raise UserError(f"Stopped: this needs too much memory, or crashed its reader. {advice}")
    succeeded, value = outcome
    if not succeeded:
        raise value
    return cast(T, value)


async def _watch(pid: int, call: asyncio.Future[Any], seconds: float, advice: str) -> float:
    """Wait for a worker's call, and return the seconds that count against its limit.

    While it has work to do, that is its CPU time, but never more than the clock's, so that many
    threads cost no more than one. While it sleeps, as a program that hangs does, it is the clock's.
    """
    started = time.monotonic()
    await asyncio.wait([call], timeout=TICK)
    if call.done():
        return 0
    _give_way(pid)
    spent, looked, (used, _) = TICK, time.monotonic(), _usage(pid)
    while spent < seconds:
        await asyncio.wait([call], timeout=TICK)
        if call.done():
            return spent
        now, (total, wants_cpu) = time.monotonic(), _usage(pid)
        if total > used or wants_cpu:
            spent += min(max(total - used, 0), now - looked)
        else:
            spent += now - looked
        looked, used = now, total
        if now - started > seconds * PATIENCE:
            busy = "This computer is busy: try again later."
            raise UserError(f"Stopped after {now - started:.0f} seconds. {busy} {advice}".strip())
    raise UserError(f"Stopped after {seconds:g} seconds. {advice}".strip())


def _usage(pid: int) -> tuple[float, bool]:
    """The CPU time of a worker and the programs that it started, and whether any is running."""
    total, wants_cpu = 0.0, False
    with suppress(psutil.Error):  # it has just ended
        worker = psutil.Process(pid)
        for each in [worker, *worker.children(recursive=True)]:
            with suppress(psutil.Error):
                times = each.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
                wants_cpu |= each.status() == psutil.STATUS_RUNNING
    return total, wants_cpu


def _give_way(pid: int) -> None:
    """Long work lets the server, and other users' quick work, go first."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.setpriority(os.PRIO_PGRP, pid, NICE)
            Path(f"/proc/{pid}/autogroup").write_text(str(NICE))  # Linux shares by session first


@asynccontextmanager
async def standby(function: Callable[..., Any]) -> AsyncIterator[None]:
    """While this block waits for one worker, another gets ready to call `function`."""
    ready = asyncio.create_task(isolated(callable, function, seconds=SECONDS))
    try:
        yield
    finally:
        await asyncio.gather(ready, return_exceptions=True)


def _hire() -> Popen[bytes]:
    """One of this owner's idle workers, whose libraries are loaded already, or else a new one."""
    with _idle_lock:
        for process, (whose, since) in reversed(list(_idle.items())):
            if process.poll() is not None or time.monotonic() - since > IDLE_SECONDS - 10:
                _threads.submit(_dismiss, process)
                del _idle[process]
            elif whose == owner.get():
                del _idle[process]
                return process
    command = [sys.executable, "-P", str(WORKER)]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)


def _rest(process: Popen[bytes]) -> None:
    with _idle_lock:
        _idle[process] = owner.get(), time.monotonic()
        for oldest in list(_idle)[:-MAX_IDLE]:
            _threads.submit(_dismiss, oldest)
            del _idle[oldest]


def _dismiss(process: Popen[bytes]) -> None:
    with suppress(OSError), process:
        if process.poll() is None:
            kill(process)


@atexit.register
def _dismiss_all() -> None:
    while _idle:
        _dismiss(_idle.popitem()[0])


def _pickled(value: Any) -> list[bytes]:
    """In pieces, so that large bytes are never copied, and other threads get their turn."""
    pieces: list[bytes] = []
    pickler = pickle.Pickler(SimpleNamespace(write=lambda piece: pieces.append(piece)))
    pickler.fast = True  # no table of every object: the data has no cycles
    pickler.dump(value)
    return pieces


def _exchange(process: Popen[bytes], pieces: list[bytes]) -> Any:
    """The worker's outcome, or None if it died."""
    assert process.stdin and process.stdout
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        process.stdin.writelines(pieces)
        process.stdin.flush()
        return pickle.load(process.stdout)
    return None


def kill(process: Popen[bytes]) -> None:
    """With all that it has started, if it has a session of its own."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
