"""The child's side of `processes.isolated`: one call in, one result out."""

import gc
import os
import pickle
import pkgutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

MAX_MEMORY = 4 * 1024**3  # bytes; only Linux enforces it
QUICK_SECONDS = 0.3  # of CPU time


def _give_way() -> None:
    """Long work lets the server, and other users' quick work, go first."""
    os.nice(19)
    with suppress(OSError):  # Linux shares the CPU out by session first
        Path("/proc/self/autogroup").write_text("19")


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent))  # for a checkout that is not installed
    from mini_agent.errors import UserError

    if sys.platform != "win32":
        import resource

        signal.signal(signal.SIGPROF, lambda *_: _give_way())
        signal.setitimer(signal.ITIMER_PROF, QUICK_SECONDS)
        signal.alarm(int(float(sys.argv[1])) + 5)  # in case the parent is killed before we are
        if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] < 0:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    gc.set_threshold(100_000)  # large tables are millions of objects with no cycles
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not mix with the result
    function, args = pickle.load(sys.stdin.buffer)
    try:
        call = pkgutil.resolve_name(function) if isinstance(function, str) else function
        outcome = True, call(*args)
    except UserError as error:
        outcome = False, str(error)
    except MemoryError:
        os._exit(1)
    except Exception as error:
        outcome = False, f"{type(error).__name__}: {error}"
    pickler = pickle.Pickler(results)
    pickler.fast = True  # as in `processes`
    pickler.dump(outcome)
    results.flush()
    os._exit(0)  # nothing is left to save, and freeing it all would take time


if __name__ == "__main__":
    main()
