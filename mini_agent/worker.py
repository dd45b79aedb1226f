"""The child's side of `processes.isolated`: a call in, its result out, and wait for the next."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MAX_MEMORY = 4 * 1024**3  # bytes; only Linux enforces it
IDLE_SECONDS = 70
PATIENCE = 6  # on a busy machine, a call may last this many times its limit


def _limit(working: float, in_all: float) -> None:
    """End this process by then, in case its parent is killed before it is."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, working * (os.cpu_count() or 1))  # sums its threads
        signal.setitimer(signal.ITIMER_REAL, in_all)


def _serve(results: BinaryIO) -> None:
    from mini_agent.errors import UserError

    function, args, seconds = pickle.load(sys.stdin.buffer)
    _limit(seconds + 5, seconds * PATIENCE + 5)
    try:
        outcome = True, function(*args)
    except UserError as error:
        outcome = False, UserError(str(error), error.path, error.table)
    except MemoryError:
        os._exit(1)
    except Exception as error:
        outcome = False, UserError(f"{type(error).__name__}: {error}")
    del args
    pickler = pickle.Pickler(results)
    pickler.fast = True  # as in `processes`
    pickler.dump(outcome)
    results.flush()


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent))  # for a checkout that is not installed
    if sys.platform != "win32":
        import resource

        if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] < 0:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    gc.set_threshold(100_000)  # large tables are millions of objects with no cycles
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the result
    with suppress(EOFError):  # the parent has gone
        while True:
            _serve(results)
            _limit(IDLE_SECONDS, IDLE_SECONDS)
    os._exit(0)  # nothing is left to save, and freeing it all would take time


if __name__ == "__main__":
    main()
