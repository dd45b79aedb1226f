"""What the model typed into a file, as Markdown, so that v09 can tell it from what queries gave."""

from typing import Any

from mini_agent.errors import UserError
from mini_agent.protocols import Source
from mini_agent.readers.document import markdown_table
from mini_agent.writers import table

PROSE = {"title", "note", "bullets", "markdown", "content", "total", "value", "new", "append"}


def typed(arguments: dict[str, Any]) -> Source:
    """For a call that writes a whole file."""
    return Source("typed", [arguments["path"]], text=_draft(arguments))


def edited(path: str, arguments: dict[str, Any], *original: str) -> Source:
    return Source("edited", [path, *original], text=_draft(arguments))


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
    try:
        return table.show(cell, format if "%" in format or "$" in format else "")
    except UserError:  # a format that only Excel can show
        return table.show(cell)
