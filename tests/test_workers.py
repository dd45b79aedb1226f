import asyncio
import os
import pickle
import re
import signal
import subprocess
import sys
import time

import pytest

from mini_agent import processes
from mini_agent.errors import UserError


async def worker_of(owner):
    processes.owner.set(owner)
    return await processes.isolated(os.getpid, seconds=60)


def test_a_worker_serves_one_owner_again_and_nobody_else():
    first, other, again = (asyncio.run(worker_of(owner)) for owner in ("a", "b", "a"))
    assert first == again != other


def test_a_worker_that_died_is_replaced():
    async def crash():
        first = await worker_of("a")
        with pytest.raises(UserError, match="crashed"):
            await processes.isolated(os._exit, 1, seconds=60)
        return first != await worker_of("a")

    assert asyncio.run(crash())


@pytest.mark.parametrize(
    ("cpu_a_look", "outcome"),
    [(0.001, None), (100, "Stopped after 0.5 seconds"), (0, "This computer is busy")],
    ids=["short of CPU", "many threads", "never given a CPU"],
)
def test_waiting_for_a_cpu_does_not_count(monkeypatch, cpu_a_look, outcome):
    looks = []

    def usage(pid):
        looks.append(pid)
        return cpu_a_look * len(looks), True

    monkeypatch.setattr(processes, "_usage", usage)
    if outcome:
        monkeypatch.setattr(processes, "PATIENCE", 100 if cpu_a_look else 2)
        with pytest.raises(UserError, match=outcome):
            asyncio.run(processes.isolated(time.sleep, 60, seconds=0.5))
    else:
        monkeypatch.setattr(processes, "PATIENCE", 100)
        assert asyncio.run(processes.isolated(time.sleep, 1, seconds=0.5)) is None


@pytest.mark.parametrize("code", ["while True: pass", "import time; time.sleep(60)"])
def test_a_program_that_spins_or_hangs_uses_up_its_workers_time(monkeypatch, code):
    monkeypatch.setattr(processes, "PATIENCE", 100)
    with pytest.raises(UserError, match=r"^Stopped after 0\.8 seconds\.$"):
        asyncio.run(processes.isolated(subprocess.call, [sys.executable, "-c", code], seconds=0.8))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer signals")
def test_a_worker_with_nobody_to_stop_it_ends_itself():
    call = pickle.dumps((re.match, ("(a+)+$", "a" * 99 + "b"), 0.1))
    done = subprocess.run([sys.executable, "-P", processes.WORKER], input=call, timeout=30)
    assert done.returncode in (-signal.SIGALRM, -signal.SIGPROF)
