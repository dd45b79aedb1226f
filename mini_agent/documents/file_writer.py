"""What v04's writers share: making the file, and putting a query's result in it."""

import asyncio
import csv
import html
import io
import json
import math
import re
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath
from typing import Any, TypeVar, cast

from mini_agent.documents import formats, inventory
from mini_agent.errors import UserError
from mini_agent.processes import aside, in_thread, isolated
from mini_agent.protocols import Workspace
from mini_agent.readers.sheets import show
from mini_agent.tables import headers, values
from mini_agent.tables.sql import Result
from mini_agent.writers import table as tables
from mini_agent.writers.content import CellEdit, Formula, Table

T = TypeVar("T", bound=Table)
SECONDS = 120
# As in v04, which the workers that use this do not import.
PLACEHOLDER = re.compile(r"\{\{\s*((?:SELECT|WITH)\b.*?)\}\}", re.IGNORECASE | re.DOTALL)


async def create(workspace: Workspace, path: str, kind: str, *content: object) -> str:
    if not path.lower().endswith(f".{kind}"):
        raise UserError(f"The path must end in .{kind}, or the file will not open.")
    old = await aside(workspace.store.read, name := workspace.check(path))
    data, dropped, notes = await isolated(_made, kind, old, content, seconds=SECONDS)
    await aside(workspace.write, path, data)
    if dropped:
        workspace.claims.note(
            name, loss := f"The new file drops the old one's {', '.join(dropped)}."
        )
        notes.insert(0, f"{loss} Say so when you finish.")
    return "\n".join([f"Wrote {path}.", *notes])


def _made(
    kind: str, old: bytes | None, content: tuple[Any, ...]
) -> tuple[bytes, list[str], list[str]]:
    """The file, what it drops of the one that it replaces, and what was done with its tables."""
    data = formats.write(kind, *content)
    listed = [each for part in content if isinstance(part, list) for each in part]
    notes = [note for each in listed if isinstance(each, Table) for note in tables.account(each)]
    cells = (cell for each in listed for row in getattr(each, "rows", None) or [] for cell in row)
    if (calculate := formats.FORMATS[kind].calculate) and Formula in map(type, cells):
        data, said = calculate(data)
        notes += said
    return data, inventory.dropped(old, data) if old else [], notes


async def edit(workspace: Workspace, path: str, kind: str, *changes: object) -> str:
    """Change a file in place; or, if saving it would lose something, change a copy."""
    target, data = workspace.check(path), await aside(workspace.read, path)
    edited = await isolated(formats.edit, kind, data, *changes, seconds=SECONDS)
    if edited.lost:
        target = workspace.store.free_name(target, "edited")
        loss = f"Saving drops or may alter: {', '.join(edited.lost)}."
        edited.notes.append(f"{loss} So {path} is unchanged, and this is a copy.")
    await aside(workspace.write, target, edited.data)
    return "\n".join([f"Wrote {target}.", *edited.notes])


async def as_csv(workspace: Workspace, path: str, rows: list[list[Any]]) -> str:
    if not path.lower().endswith(".csv"):
        raise UserError("save_as must end in .csv. For a workbook, use write_xlsx.")
    await aside(workspace.write, path, await in_thread(_csv, rows))
    return f"Wrote {path}, with {len(rows) - 1:,} rows."


def _csv(rows: list[list[Any]]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerows([_as_text(show(cell)) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Chinese


def _as_text(cell: str) -> str:
    """Excel would run a document's =... as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not values.number(cell)
    return f"'{cell}" if is_formula else cell


def only_value(rows: list[list[Any]], placeholder: str) -> Any:
    """What a placeholder stands for, given its query's header and rows."""
    if len(rows) != 2 or len(rows[1]) != 1 or rows[1][0] is None:
        raise UserError(f"{placeholder} must give one value, not {str(rows[1:])[:200]}.")
    return rows[1][0]


def in_words(rows: list[list[Any]], sql: str) -> str:
    """A placeholder's value, for a sentence. Invoice 8100 is no amount, so it gets no comma."""
    value, name = only_value(rows, f"{{{{{sql}}}}}"), rows[0][0]
    name = re.sub(r"(?i)^(?:min|max)\((.*)\)$", r"\1", name).strip('"')
    if isinstance(value, float) and math.isclose(value, round(value, 6)):
        value = round(value, 6)  # in binary, 100.10 - 100 is 0.0999999999999943
    is_id = not isinstance(value, str) and value == int(value) and headers.ID.search(name)
    if isinstance(value, str) or value in range(1900, 2101):  # nor does a year
        return show(value)
    return str(int(value)) if is_id else f"{value:,.15g}"


async def with_texts(table: T, change: Callable[[str], Awaitable[str]]) -> T:
    """A copy of a sheet or slide, with its title, note, bullets and cells changed."""
    content = table.model_dump(exclude_none=True)
    for name in content.keys() & {"title", "note"}:
        content[name] = await change(content[name])
    if "bullets" in content:
        content["bullets"] = [await change(text) for text in content["bullets"]]
    if "rows" in content:
        content["rows"] = await in_cells(content["rows"], change)
    return table.model_validate(content)


async def in_cells(cells: Any, change: Callable[[str], Awaitable[str]]) -> Any:
    """Fill in the queries in rows or edits. A cell that is only a query for a number is one."""
    if isinstance(cells, list):
        return [await in_cells(each, change) for each in cells]
    if isinstance(cells, CellEdit):
        return cells.model_copy(update={"value": await in_cells(cells.value, change)})
    if not isinstance(cells, str) or not (query := PLACEHOLDER.search(cells)):
        return cells
    text = await change(cells)
    is_number = re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", _bare(text))
    return float(_bare(text)) if is_number and query[0] == cells.strip() else text


async def with_result(table: T, result: Result) -> T:
    """A copy that holds the result of its query."""
    if table.rows:
        raise UserError("Give either sql or rows, not both.")
    if len(result.rows) == 1:
        raise UserError(f"This query gives no rows: {table.sql}")
    filled = table.model_validate(table.model_dump(exclude_none=True) | {"rows": result.rows[:2]})
    for start in range(2, len(result.rows), 1000):  # a part at a time, so that others get a turn
        part = Table(rows=result.rows[start : start + 1000]).rows
        cast(list[Any], filled.rows).extend(part or [])
        await asyncio.sleep(0)
    return filled


def protector(path: str) -> Callable[[str], str]:
    """What keeps a query's value from being read as part of a text file's own form."""
    match PurePosixPath(path).suffix.lower():
        case ".csv" | ".tsv":
            return _as_field
        case ".html" | ".htm" | ".xml" | ".svg":
            return html.escape
        case ".json":
            return lambda value: json.dumps(_bare(value), ensure_ascii=False)[1:-1]
        case ".ics" | ".vcf":
            return lambda value: re.sub(r"([\\,;])", r"\\\1", " ".join(value.splitlines()))
    return lambda value: " ".join(value.splitlines())


def _bare(value: str) -> str:
    return value.replace(",", "") if re.fullmatch(r"-?\d+(,\d{3})+(\.\d+)?", value) else value


def _as_field(value: str) -> str:
    value = _as_text(" ".join(_bare(value).split()))
    return '"' + value.replace('"', '""') + '"' if re.search('[",;]', value) else value
