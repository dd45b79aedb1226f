"""The files that one call of `edit_document` makes: one, or in a mail merge one for each row."""

import re
from collections.abc import Awaitable
from pathlib import PurePosixPath

from mini_agent.documents import batches, file_query, records
from mini_agent.editing.text.content import Edit
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.readers.file_kinds import damage_reported, sniff
from mini_agent.tables import display
from mini_agent.tables.sql import Result

MAX_ROWS = 500
SECONDS = 300
COLUMN = re.compile(r"\{\{\s*(.*?)\s*\}\}")
NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


async def rows_of(running: Awaitable[Result]) -> list[dict[str, str]]:
    """Each row's values by column, as their source shows them."""
    with file_query.overheard() as queries:  # which tells the files that it read
        header, *body = (await running).rows
    query = queries[-1]
    if not body:
        raise UserError(f"This query gives no rows: {query.sql}")
    if len(body) > MAX_ROWS:
        raise UserError(f"for_each makes up to {MAX_ROWS} files. Use LIMIT and OFFSET.")
    arguments = query.files, query.sql, [header, *body]
    return await isolated(records.records, *arguments, seconds=SECONDS)


async def edited(
    path: str,
    data: bytes,
    edits: list[Edit],
    track: bool | None,
    save_as: str | None,
    rows: list[dict[str, str]] | None,
) -> tuple[dict[str, bytes], list[str]]:
    """The files by path, and notes for the model."""
    if not edits and not rows:
        raise UserError("There is nothing to change. Give `edits`, or `for_each`.")
    if rows and (track or any(edit.comment for edit in edits)):
        raise UserError("Letters carry no revisions or comments. Leave out `track` and `comment`.")
    ending = PurePosixPath(path).suffix
    if save_as and not save_as.lower().endswith(ending.lower()):
        raise UserError(f"save_as must end in {ending}. To change the format, use convert after.")
    copies = _copies(save_as or "", rows) if rows else {save_as or path: {}}
    if rows and path in copies:
        raise UserError(f"That would replace the template, {path}. Change save_as.")
    return await isolated(_made, path, data, edits, track, copies, seconds=SECONDS)


def _made(
    path: str, data: bytes, edits: list[Edit], track: bool | None, copies: dict[str, dict[str, str]]
) -> tuple[dict[str, bytes], list[str]]:
    from mini_agent.editing.text import editor, fair_copy

    data, notes = editor.edit(path, data, edits, track) if edits else (data, [])
    if any(copies.values()) and sniff(data, None) in ("docx", "pptx"):
        with damage_reported():
            data = fair_copy.of(data)
        notes = [note for note in notes if note != editor.TRACKED]  # they are now accepted
    files = {}
    for name, values in copies.items():
        files[name], said = editor.fill(path, data, values) if values else (data, [])
        if len(files) == 1:
            notes += said
    name, values = next(iter(copies.items()))
    shown = "; ".join(f"{column}: {value[:60]}" for column, value in values.items())
    gaps = sorted({column for each in copies.values() for column in each if not each[column]})
    if values:
        notes.append(f"In {name}, {shown}.")
    if gaps:
        notes.append(f"Some rows have no value for: {', '.join(gaps)}.")
    return files, notes


def _copies(save_as: str, rows: list[dict[str, str]]) -> dict[str, dict[str, str]]:
    """Each file's name and values."""
    names = list(rows[0])
    used = COLUMN.findall(save_as)
    if set(used) - set(names) or not used and (len(rows) > 1 or not save_as):
        example = "out/{{" + names[0] + "}}" + (PurePosixPath(save_as).suffix or ".docx")
        raise UserError(f"save_as must name each file by a column of {names}, as in {example}.")
    copies: dict[str, dict[str, str]] = {}
    for values in rows:
        if (name := _named(save_as, values)).lower() in map(str.lower, copies):
            raise UserError(batches.clash(name, "two rows"))
        copies[name] = values
    return copies


def _named(pattern: str, values: dict[str, str]) -> str:
    """A value stays a part of a name: "A/S" makes no folder."""

    def part(found: re.Match[str]) -> str:
        text = values[found[1]]
        if display.as_date(value := getattr(text, "value", None)):
            text = str(value)  # 2026-03-04 sorts, and 03/04/2026 is no name
        return NOT_IN_A_NAME.sub("_", text).strip(". ") or "_"

    return COLUMN.sub(part, pattern)
