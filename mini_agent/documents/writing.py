"""What v04's writers share: making the file, and saying where its figures came from."""

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.protocols import Source, Workspace
from mini_agent.writers.content import Table

T = TypeVar("T", bound=Table)
SECONDS = 120
PLACEHOLDER = re.compile(r"\{\{\s*((?:SELECT|WITH)\b.*?)\}\}", re.IGNORECASE | re.DOTALL)


async def create(workspace: Workspace, path: str, kind: str, *content: object) -> str:
    if not path.lower().endswith(f".{kind}"):
        raise UserError(f"The path must end in .{kind}, or the file will not open.")
    workspace.write(path, await isolated(formats.write, kind, *content, seconds=SECONDS))
    return f"Wrote {path}."


async def edit(workspace: Workspace, path: str, kind: str, *changes: object) -> str:
    """Change a file in place; or, if saving it would lose something, change a copy."""
    target, data = workspace.check(path), workspace.read(path)
    edited = await isolated(formats.edit, kind, data, *changes, seconds=SECONDS)
    if edited.lost:
        target = workspace.store.free_name(target, "edited")
        loss = f"Saving drops or may alter: {', '.join(edited.lost)}."
        edited.notes.append(f"{loss} So {path} is unchanged, and this is a copy.")
    workspace.write(target, edited.data)
    return "\n".join([f"Wrote {target}.", *edited.notes])


def sources(arguments: dict[str, Any]) -> list[Source]:
    """What a call with these arguments draws on: files, queries, and the sums of a `total` row."""
    paths = arguments.get("paths") or []
    found = [Source("file", [path]) for path in paths]
    for part in parts(arguments):
        if isinstance(part, str):
            found += [Source("query", paths, sql) for sql in PLACEHOLDER.findall(part)]
        elif sql := part.get("sql"):
            found.append(Source("summed query" if part.get("total") else "query", paths, sql))
        elif part.get("total") and part.get("rows"):
            found.append(Source("total", [arguments["path"]], numbers=sums(part["rows"][1:])))
    return found


def parts(value: Any) -> Iterator[Any]:
    """Every dictionary and text in a tool's arguments, since a query may be in any of them."""
    if isinstance(value, dict | str):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from parts(each)


def sums(rows: list[list[Any]]) -> list[float]:
    columns = zip(*rows, strict=False)
    return [sum(cell for cell in each if isinstance(cell, int | float)) for each in columns]


def only_value(rows: list[list[Any]], placeholder: str) -> Any:
    """What a placeholder stands for, given its query's header and rows."""
    if len(rows) != 2 or len(rows[1]) != 1 or rows[1][0] is None:
        raise UserError(f"{placeholder} must give one value, not {str(rows[1:])[:200]}.")
    return rows[1][0]


async def with_texts(table: T, change: Callable[[str], Awaitable[str]]) -> T:
    """A copy of a sheet or slide, with its title, note and bullets changed."""
    content = table.model_dump(exclude_none=True)
    for name in content.keys() & {"title", "note"}:
        content[name] = await change(content[name])
    if "bullets" in content:
        content["bullets"] = [await change(text) for text in content["bullets"]]
    return table.model_validate(content)


def with_rows(table: T, rows: list[list[Any]]) -> T:
    """A copy that holds the result of its query."""
    if table.rows:
        raise UserError("Give either sql or rows, not both.")
    if len(rows) == 1:
        raise UserError(f"This query gives no rows: {table.sql}")
    return table.model_validate(table.model_dump(exclude_none=True) | {"rows": rows})
