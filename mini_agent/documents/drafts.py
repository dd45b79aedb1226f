"""What the model typed into a file, as Markdown, so that v09 can tell it from what queries gave."""

from typing import Any

from mini_agent.errors import UserError
from mini_agent.protocols import Source
from mini_agent.readers.document import markdown_table
from mini_agent.writers import table
from mini_agent.writers.content import Table

MAX_ROWS = 12  # of a result, kept as evidence
PROSE = {"title", "note", "bullets", "markdown", "content", "total", "value", "new", "append"}


def typed(arguments: dict[str, Any]) -> Source:
    """For a call that writes a whole file."""
    return Source("typed", [arguments["path"]], text=_draft(arguments))


def edited(path: str, arguments: dict[str, Any], *original: str) -> Source:
    return Source("edited", [path, *original], text=_draft(arguments))


def implied(arguments: dict[str, Any], tool: str) -> list[Source]:
    """What three tools of the first stages would declare, if they knew of sources."""
    if tool == "write_file":
        return [typed(arguments)]
    if tool == "edit_file":
        return [edited(arguments["path"], arguments)]
    return [Source("told", ["your words"])] if tool == "ask_user" else []


def as_written(rows: list[list[Any]], sql: str, arguments: dict[str, Any]) -> str:
    """The start of a query's result, as the call with these arguments shows it in its file."""
    tables = [each for name in ("sheets", "slides", "tables") for each in arguments.get(name) or []]
    formats = next((each["formats"] for each in tables if each.get("sql") == sql), None)
    columns = table.columns_of(Table(rows=rows[:1_000], formats=formats))
    cells = [[c.name, *(_shown(cell, c.format) for cell in c.cells[:MAX_ROWS])] for c in columns]
    cut = f"\n\nThe first {MAX_ROWS} of {len(rows) - 1:,} rows." if rows[MAX_ROWS + 1 :] else ""
    return markdown_table(list(zip(*cells, strict=True))) + cut


def _draft(value: Any, is_prose: bool = False) -> str:
    if isinstance(value, list):
        return "\n\n".join(filter(None, (_draft(each, is_prose) for each in value)))
    if not isinstance(value, dict) or "formula" in value:
        text = _cell(value) if is_prose else ""
        return text if isinstance(value, str | dict) or not text else f"| | {text} |"
    parts = [_draft(each, name in PROSE) for name, each in value.items() if name != "rows"]
    if rows := value.get("rows"):
        formats = [*(value.get("formats") or []), *[""] * len(rows[0])]
        parts.append(markdown_table([list(map(_cell, row, formats)) for row in rows]))
    return "\n\n".join(filter(None, parts))


def _cell(cell: Any, format: str = "") -> str:
    if isinstance(cell, dict):
        return "{{=" + str(cell["formula"]).strip().removeprefix("=") + "}}"
    return _shown(cell, format if "%" in format or "$" in format else "")


def _shown(cell: Any, format: str) -> str:
    try:
        return table.show(cell, format)
    except UserError:  # a format that only Excel can show
        return table.show(cell)
