"""How long a folder of small files takes to import, and too large a folder to refuse."""

import statistics
import tempfile
import time
from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.sandbox import Sandbox
from mini_agent.settings import Settings


def measure(count: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        for number in range(count):
            (folder := work / str(number // 100)).mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.txt").write_bytes(b"x" * 2000)
        times, outcome = [], "imported"
        for run in range(5):
            started = time.perf_counter()
            sandbox = Sandbox(Settings(workdir=work, home=Path(scratch, f"home{run}")))
            try:
                sandbox.pull()
            except UserError:
                outcome = "refused"
            times.append(time.perf_counter() - started)
            sandbox.store.close()
    return f"{count:>6,} files of 2 KB: {outcome} in {statistics.median(times):.2f} s"


if __name__ == "__main__":
    for count in (1_000, 10_000, 25_000):
        print(measure(count))
