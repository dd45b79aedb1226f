"""Reading and querying files away from the event loop, with a cache that is keyed by content."""

import asyncio
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar, cast

from mini_agent.documents import cache, formats
from mini_agent.errors import UserError
from mini_agent.processes import in_thread, isolated, standby
from mini_agent.protocols import Source, ToolResult
from mini_agent.readers.document import NOT_YET, Document, Page, markdown_table
from mini_agent.readers.sheets import show
from mini_agent.tables import loader, long
from mini_agent.tables.sources import Purpose
from mini_agent.tables.sql import Result, run
from mini_agent.tables.stored import Loaded
from mini_agent.workspace.agentfs import AgentFS, digest

T = TypeVar("T")
READ_SECONDS = 300  # ten pages of OCR take about two minutes
QUERY_SECONDS = 10
CACHE_BYTES = 64 * 1024**2
MAX_SHOWN = 14_000  # characters of a document or a result in one observation
MAX_OUTLINE = 40  # entries
MAX_SCANNED = 50  # further pages of one file that a query will wait for
MAX_KEPT = 20_000  # cells of a result that is worth keeping
UNSTEADY = re.compile(
    r"(?i)random|now|localtime|current_|(date|time|day|epoch)\s*\(\s*\)|strftime\s*\([^,]*\)"
)
NO_ROWS = "\n(no rows) Text is compared exactly; LIKE ignores letter case."

_cache: OrderedDict[Any, bytes] = OrderedDict()


def recall(key: Any) -> Any:
    if key not in _cache:
        return None
    _cache.move_to_end(key)
    return pickle.loads(_cache[key])


def remember(key: Any, value: Any) -> None:
    _cache[key] = pickle.dumps(value)
    while sum(map(len, _cache.values())) > CACHE_BYTES:
        _cache.popitem(last=False)


async def key_for(purpose: str, path: str, data: bytes) -> tuple[str, ...]:
    return content_key(purpose, path, await asyncio.to_thread(digest, data))


def content_key(purpose: str, path: str, fingerprint: str) -> tuple[str, ...]:
    """The extension counts too: it decides whether text is CSV, and whether it is remarked on."""
    return purpose, PurePosixPath(path).suffix, fingerprint


async def read(
    path: str, data: bytes, wanted: list[int] | None = None, store: AgentFS | None = None
) -> Document:
    """The result is kept in the workspace's `store`, or without one in memory."""
    whole = await key_for("whole", path, data)
    part = (*whole, str(wanted or []))
    for key in (whole, part):
        if known := await _recalled(store, key):
            return document_from(known[0])
    document = await _isolated(formats.read, path, data, wanted)
    await _keep(store, part if document.unread else whole, asdict(document))
    return document


def document_from(kept: dict[str, Any]) -> Document:
    return replace(Document(**kept), pages=[Page(**page) for page in kept["pages"]])


async def read_all(path: str, data: bytes, store: AgentFS | None) -> Document:
    """`read` stops after a few scanned pages. A table needs every one."""
    document = await read(path, data, None, store)
    if len(unread := document.unread) > MAX_SCANNED:
        raise UserError(f"{path}: it has too many scanned pages to query at once. Split it.", path)
    while unread:
        more = await read(path, data, unread, store)
        for number in set(unread) - set(more.unread):
            document.pages[number - 1] = more.pages[number - 1]
        document.notes += [note for note in more.notes if note not in document.notes]
        unread = [number for number in unread if number in more.unread]
    if document.unread:
        notes = [note for note in document.notes if NOT_YET not in note]
        document = Document(document.pages, notes)
        await _keep(store, await key_for("whole", path, data), asdict(document))
    return document


async def query(
    files: Mapping[str, bytes | Document],
    sql: str,
    store: AgentFS | None = None,
    purpose: Purpose = "look",
    traces: bool = False,
) -> Result:
    """A file may be given as the document that was read from it."""
    with_cells, names, keys = "__cells" in sql.lower(), long.needed(sql), {}
    for path, file in files.items():
        content = file if isinstance(file, bytes) else repr(file).encode()
        keys[path] = await key_for("cells" if with_cells else "tables", path, content)
    asked = (
        "query",
        sql,
        purpose,
        str(traces),
        *(part for path in keys for part in (path, *keys[path])),
    )
    if known := await _recalled(store, asked):
        return Result(*known[0])
    loaded = {}
    for path, file in files.items():
        known = await _recalled(store, keys[path])
        old = Loaded.restored(*known) if known else None
        if old and old.has(names):
            loaded[path] = old
        else:  # a second query that needs other columns is seldom the last
            loaded[path] = await _loaded(path, file, with_cells, None if old else names, store)
            await _keep(store, keys[path], loaded[path].about(), loaded[path].database)
    advice = "Simplify the query: check that each join has a condition and each recursion an end."
    result = await isolated(run, loaded, sql, purpose, traces, seconds=QUERY_SECONDS, advice=advice)
    if len(result.rows) * len(result.rows[0]) < MAX_KEPT and not UNSTEADY.search(sql):
        await _keep(store, asked, result)
    return result


async def _loaded(
    path: str,
    file: bytes | Document,
    with_cells: bool,
    names: list[str] | None,
    store: AgentFS | None,
) -> Loaded:
    if isinstance(file, bytes):
        async with standby(run) if len(file) > long.LONG else nullcontext():
            sheets = await _isolated(_sheets, path, file, with_cells, names)
        if sheets:
            return sheets
        file = await read_all(path, file, store)
    return await isolated(loader.of_document, file, with_cells, seconds=READ_SECONDS)


def load(name: str, data: bytes) -> Loaded:
    return _sheets(name, data) or loader.of_document(formats.read(name, data))


def _sheets(
    name: str, data: bytes, with_cells: bool = False, columns: list[str] | None = None
) -> Loaded | None:
    """A spreadsheet's tables, ready to query. Of a long CSV file, perhaps only those `columns`."""
    is_long = len(data) >= long.LONG and formats.identify(name, data) == ("csv", [])
    if is_long and not with_cells and (loaded := long.load(data, columns)):
        return loaded
    if not formats.is_sheets(name, data):
        return None
    return loader.database_of(formats.grids(name, data), with_cells)


async def _isolated(function: Callable[..., T], path: str, data: bytes, *args: Any) -> T:
    advice = "Split the file into smaller ones."
    try:
        return await isolated(function, path, data, *args, seconds=READ_SECONDS, advice=advice)
    except UserError as error:
        raise UserError(f"{path}: {error}", path) from error


async def _recalled(store: AgentFS | None, key: tuple[str, ...]) -> tuple[Any, bytes] | None:
    found = await in_thread(cache.get, store, cache.key_of(*key)) if store else recall(key)
    return cast(tuple[Any, bytes] | None, found)


async def _keep(store: AgentFS | None, key: tuple[str, ...], about: Any, data: bytes = b"") -> None:
    if store:
        await in_thread(cache.put, store, cache.key_of(*key), about, data)
    elif len(data) < CACHE_BYTES / 8:
        remember(key, (about, data))


def page_numbers(pages: str | None) -> list[int]:
    """ "1,3-5" as a list."""
    numbers: list[int] = []
    for part in pages.split(",") if pages and pages.strip() else []:
        found = re.fullmatch(r"\s*(\d{1,5})\s*(?:-\s*(\d{1,5})\s*)?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise UserError(f'pages must look like "3" or "1,4-6", not {pages!r}.')
        numbers += range(int(found[1]), int(found[2] or found[1]) + 1)
    return list(dict.fromkeys(numbers))


def present(document: Document, wanted: list[int], limit: float = MAX_SHOWN) -> str:
    return excerpt(document, wanted, limit).text


def parsed(path: str, document: Document, wanted: list[int], limit: float, note: str) -> ToolResult:
    """Bold and links are shown. Figures are matched without them, since a mark may split one."""
    shown, plain = present(document.styled(), wanted, limit), present(document, wanted, limit)
    return ToolResult(note + shown, [Source("file", [path], "" if plain == shown else plain)])


class Excerpt(NamedTuple):
    text: str
    is_cut: bool


def excerpt(document: Document, wanted: list[int], limit: float) -> Excerpt:
    """Markdown: what was not read first, then an outline if it is long, then what pages fit."""
    count = len(document.pages)
    if wanted and min(wanted) > count:
        raise UserError(f"There are only {count} page(s).")
    numbers = [number for number in wanted or range(1, count + 1) if number <= count]
    parts = [f"Note: {note}" for note in document.notes]
    while sum(map(len, parts)) > limit / 3:
        parts[-2:] = ["[Cut: there are more notes. `mini-agent parse` shows them all.]"]
    if not wanted and count > 1 and sum(len(page.text) for page in document.pages) > limit:
        parts.append(_outline(document.pages))
    for place, number in enumerate(numbers):
        page = document.pages[number - 1]
        if place and sum(map(len, parts)) + len(page.text) > limit:
            parts.append(f'[Cut: {count} pages in all. Go on with pages="{number}-{numbers[-1]}".]')
            return Excerpt("\n\n".join(parts), is_cut=True)
        parts.append(f"## {page.label}\n\n{page.text}")
    return Excerpt("\n\n".join(parts), is_cut=False)


def _outline(pages: list[Page]) -> str:
    """The first page of each sheet, or else evenly spaced pages with their first heading."""
    entries: dict[str, str] = {}
    for number, page in enumerate(pages, 1):
        heading = re.search(r"^#+ (.*)", page.text, re.MULTILINE)
        first_line = heading[1] if heading else page.text.strip().partition("\n")[0]
        is_sheet = page.label.startswith(("Sheet", "Rows"))
        topic = re.sub(r"(, r|^R)ows \d+-\d+$", "", page.label) if is_sheet else first_line[:60]
        entries.setdefault(topic, f"- {number}: {page.label if is_sheet else topic}")
    step = len(entries) // MAX_OUTLINE + 1
    return "\n".join([f"Outline of {len(pages)} pages:", *list(entries.values())[::step]])


def preview(rows: list[list[Any]], limit: float = MAX_SHOWN // 2) -> str:
    """A query's result as a table, cut to fit."""
    shown: list[list[str]] = []
    for row in rows:
        cells = ["NULL" if cell is None else show(cell) for cell in row]
        limit -= sum(len(cell) + 3 for cell in cells)
        if limit < 0 and len(shown) > 1:
            break
        shown.append(cells)
    cut = f"[Cut: {len(shown) - 1} of {len(rows) - 1:,} rows. Use LIMIT and OFFSET for the rest.]"
    if len(shown) < len(rows):
        return f"{markdown_table(shown)}\n{cut}"
    return markdown_table(shown) + (NO_ROWS if len(rows) == 1 else "")
