"""The command line that the two shells share."""

import argparse
import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn

from mini_agent.errors import DatabaseDown
from mini_agent.protocols import Build
from mini_agent.serving import logs
from mini_agent.settings import add_flags
from mini_agent.terminal import running
from mini_agent.workspace.database import open_database, tables

Serve = Callable[..., Coroutine[Any, Any, None]]


def add_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")
    parser.add_argument("--port", type=int, default=8000)


def run(serve: Serve, build: Build, args: argparse.Namespace) -> int:
    """Serve until Ctrl-C or SIGTERM."""
    settings = running.settings_for(args)
    if settings.database_url:  # a wrong URL is an error now, and not an outage
        tables(open_database(settings.workspace))
    logs.start(settings)
    running.announce(settings)
    address = {"host": args.host, "port": args.port} if "port" in args else {}

    async def until_stopped() -> None:
        task = asyncio.create_task(outlasting_outages(lambda: serve(build, settings, **address)))
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await task

    sys.setswitchinterval(0.001)  # the event loop waits this long for any thread that has files
    gc.freeze()  # or each full collection walks every imported class, and stalls all requests
    gc.set_threshold(20_000, 10, 20)  # and the rows of one large table would set off several
    with suppress(asyncio.CancelledError):
        asyncio.run(until_stopped())
    return 0


async def outlasting_outages(serve: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """A shell is safe to restart at any moment, so that is how it gets over losing Postgres."""
    while True:
        try:
            return await serve()
        except DatabaseDown as error:
            logging.getLogger("mini_agent").warning("%s Trying again.", error)
            await asyncio.sleep(2)


def main(serve: Serve, build: Build, about: str | None, listens: bool = False) -> NoReturn:
    parser = running.new_parser(about)
    add_flags(parser, terminal=False)
    if listens:
        add_address(parser)
    running.exit_with(lambda: run(serve, build, parser.parse_args()))
