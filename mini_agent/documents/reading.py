"""Reading and querying files away from the event loop, with a cache that is keyed by content."""

import asyncio
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.readers.document import Document, Page, markdown_table
from mini_agent.readers.sheets import show
from mini_agent.tables.loading import database_of
from mini_agent.tables.sql import Loaded, Result, run
from mini_agent.workspace.agentfs import digest

READ_SECONDS = 300  # ten pages of OCR take about two minutes
QUERY_SECONDS = 10
CACHE_BYTES = 64 * 1024**2
MAX_SHOWN = 14_000  # characters of a document or a result in one observation
MAX_OUTLINE = 40  # entries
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
    """The extension counts too: it decides whether text is CSV, and whether it is remarked on."""
    return purpose, PurePosixPath(path).suffix, await asyncio.to_thread(digest, data)


async def read(path: str, data: bytes, wanted: list[int] | None = None) -> Document:
    whole = await key_for("whole", path, data)
    document: Document | None = recall(whole)
    if document is None:
        pages = tuple(wanted or ())
        document = await _cached(formats.read, path, data, pages)
        if not document.is_partial:
            remember(whole, document)
    return document


async def query(files: dict[str, bytes], sql: str) -> Result:
    loaded = {path: await _cached(load, path, data) for path, data in files.items()}
    advice = "Simplify the query: check that each join has a condition and each recursion an end."
    return await isolated(run, loaded, sql, seconds=QUERY_SECONDS, advice=advice)


def load(name: str, data: bytes) -> Loaded:
    return database_of(formats.grids(name, data))


async def _cached(function: Callable[..., Any], path: str, data: bytes, *args: Any) -> Any:
    key = (await key_for(function.__name__, path, data), args)
    if (value := recall(key)) is None:
        advice = "Split the file into smaller ones."
        try:
            value = await isolated(function, path, data, *args, seconds=READ_SECONDS, advice=advice)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
        remember(key, value)
    return value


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
    end = f"\n{cut}" if len(shown) < len(rows) else NO_ROWS * (len(rows) == 1)
    return markdown_table(shown) + end


def in_prose(value: Any) -> str:
    """A value as a sentence would have it: 1,234.5, but the year 2026."""
    if isinstance(value, str) or value in range(1900, 2101):
        return show(value)
    return f"{value:,.15g}"
