"""Start Python programs without waiting for their imports.

A stage spends seconds importing libraries, and a test needs it for a fraction of one. So a server
imports them once, and each program is forked from it. The fork is a process like any other, with
its own arguments, environment, folder, streams, signals and exit status. It imports our code anew.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

# Only for speed. One that is missing is skipped, and none may start a thread.
LIBRARIES = """
    pytest openai openai.resources.chat httpcore httpcore2 anyio._backends._asyncio rich.console
    rich.status dbos psycopg sqlalchemy.dialects.sqlite fastapi uvicorn telegram.ext mcp jsonschema
""".split()  # noqa: SIM905
# Python reads these as it starts, so a fork would ignore a change to them.
READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ")
# Windows cannot fork, and macOS's libraries may crash in a fork. COLD=1 does without it anywhere.
ENABLED = sys.platform == "linux" and not os.getenv("COLD")

if ENABLED:
    multiprocessing.set_forkserver_preload(LIBRARIES)


def python(*args, env, cold=False, **options):
    """`Popen` for `python SCRIPT ...` or `python -m MODULE ...`. `cold` rules out a fork."""
    changed = {name for name, _ in env.items() ^ os.environ.items()} - {"PYTHONPATH"}
    if cold or not ENABLED or any(name.startswith(READ_AT_START) for name in changed):
        return subprocess.Popen([sys.executable, *args], env=env, **options)
    return Fork([str(arg) for arg in args], env, **options)


class Fork:
    """As much of `Popen` as the tests use."""

    def __init__(self, args, env, cwd, encoding, stdin, stdout, stderr):
        self.args, self.lock = args, threading.Lock()
        with ExitStack() as ours_to_close:

            def connect(stream, mode):
                """Our end, if it is a pipe, and the child's as something that can be sent."""
                ours = None
                if stream == subprocess.PIPE:
                    mine, theirs = os.pipe() if mode == "r" else reversed(os.pipe())
                    ours = open(mine, mode, encoding=encoding)  # noqa: SIM115
                elif stream == subprocess.DEVNULL:
                    theirs = os.open(os.devnull, os.O_RDWR)
                else:
                    theirs = os.dup(stream if isinstance(stream, int) else stream.fileno())
                return ours, ours_to_close.enter_context(Connection(theirs))

            ours, theirs = zip(*map(connect, (stdin, stdout, stderr), "wrr"), strict=True)
            self.stdin, self.stdout, self.stderr = ours
            context = multiprocessing.get_context("forkserver")
            self.child = context.Process(target=become, args=(args, env, cwd, theirs), daemon=True)
            self.child.start()

    def poll(self):
        with self.lock:  # the status is sent only once, and several threads may ask for it
            return self.child.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        if not multiprocessing.connection.wait([self.child.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.child.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, text="", timeout=None):
        def write():
            with suppress(BrokenPipeError), self.stdin:
                self.stdin.write(text)

        def read(stream):
            with stream:
                return stream.read()

        threads = ThreadPoolExecutor(3)
        if self.stdin:
            threads.submit(write)
        outputs = [each and threads.submit(read, each) for each in (self.stdout, self.stderr)]
        threads.shutdown(wait=False)
        self.wait(timeout)
        return [each and each.result(timeout) for each in outputs]


def become(args, env, cwd, streams):
    """In the fork: do what `python` does with its command line."""
    gc.freeze()  # a collection would touch, and so copy, all of the server's memory
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        with streams[number] as stream:
            os.dup2(stream.fileno(), number)
        file = open(number, "w" if number else "r", closefd=False)  # noqa: SIM115
        setattr(sys, name, file)
    sys.stderr.reconfigure(errors="backslashreplace", line_buffering=True)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    first = os.getcwd() if args[0] == "-m" else os.path.dirname(args[0])
    sys.path[:0] = [first, *env["PYTHONPATH"].split(os.pathsep)]
    sys.argv = args[1:] if args[0] == "-m" else args
    try:
        if args[0] == "-m":
            runpy.run_module(args[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(args[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves without them
