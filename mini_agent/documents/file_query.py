"""A query over a workspace's files, some of which LlamaCloud may have to read first."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from mini_agent.documents import cloud, file_reader, paths
from mini_agent.errors import UserError
from mini_agent.readers.document import Document
from mini_agent.readers.sheets import some
from mini_agent.tables.sources import Purpose
from mini_agent.tables.sql import Result

if TYPE_CHECKING:
    from v02_structured import Agent

Parse = Callable[[str, bytes, list[int]], Awaitable[Document]]
NO_PATHS = "A query needs `paths`: the files that hold its tables."


class Ran(NamedTuple):
    sql: str
    files: dict[str, bytes | Document]
    result: Result


_heard: ContextVar[list[Ran] | None] = ContextVar("heard", default=None)


@contextmanager
def overheard() -> Iterator[list[Ran]]:
    """The queries that are run inside this block, whichever tool runs them."""
    token = _heard.set(ran := list[Ran]())
    try:
        yield ran
    finally:
        _heard.reset(token)
        if (outer := _heard.get()) is not None:
            outer += ran


async def run(
    agent: Agent, wanted: list[str], sql: str, in_cloud: Parse, purpose: Purpose = "look"
) -> Result:
    """One unreadable file fails it all, since a total that lacks a month would look right."""
    files: dict[str, bytes | Document] = {}
    names, is_heard = await paths.expand(agent.workspace, wanted), _heard.get() is not None
    if ignored := await paths.ignored(agent.workspace, wanted):
        fix = f'Take that out of .gitignore, or add "!{ignored[0]}" to paths'
        raise UserError(f"{some(ignored)} would be missing, as git ignores it. {fix}.")
    try:
        for name in names:
            data = await paths.fetch(agent.workspace, name)
            ask = partial(in_cloud, name, data, [])
            files[name] = (await cloud.or_else(agent, name, data, ask))[0] or data
        result = await file_reader.query(files, sql, agent.workspace.store, purpose, is_heard)
    except UserError as error:
        if forgotten := _holder(error.table.lower(), list(agent.workspace.sizes()), names, wanted):
            return await run(agent, [*wanted, forgotten], sql, in_cloud, purpose)
        if not names:
            raise UserError(NO_PATHS) from None
        if error.path in names and error.path not in wanted:
            raise UserError(f'{error} To leave it out, add "!{error.path}" to paths.') from error
        raise
    if not names:
        raise UserError(NO_PATHS)
    if (heard := _heard.get()) is not None:
        heard.append(Ran(sql, files, result))
    return result


def _holder(table: str, files: list[str], names: list[str], wanted: list[str]) -> str | None:
    """The file that a query names and `paths` lacks, if only one can be meant. The table of
    sales.csv may be called sales, sales_sheet1 or sales.csv."""
    if not table or any(path.startswith("!") for path in wanted):
        return None
    stems = {path: PurePosixPath(path).stem.lower() for path in files}
    same = [path for path, stem in stems.items() if stem == table]
    same = same or [path for path, s in stems.items() if table.startswith((f"{s}_", f"{s}."))]
    return same[0] if len(same) == 1 and same[0] not in names else None
