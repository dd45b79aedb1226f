"""What a query can call, beyond SQLite's own functions."""

import calendar
import re
import sqlite3
from datetime import datetime
from typing import Any

from mini_agent.errors import UserError

DATE_TOKEN = re.compile(r'(?i)"[^"]*"|\\.|y+|m+|d+|h+|s+|.')


def register(db: sqlite3.Connection) -> list[str]:
    """Returns a list that will hold the reason if one fails, since SQLite drops it."""
    failures = []

    def checked(value: Any, format: Any) -> str | None:
        try:
            return text(value, str(format))
        except UserError as error:
            failures.append(str(error).rstrip("."))
            raise

    db.create_function("text", 2, checked, deterministic=True)
    return failures


def text(value: Any, format: str) -> str | None:
    """Excel's TEXT. Other text stays as it is, and NULL stays NULL."""
    from mini_agent.writers import table  # it brings Pydantic, which most queries can do without

    if date := table.as_date(value):
        return _date(date, format)
    if isinstance(value, int | float):
        return table.show(float(value), format)
    return None if value is None else str(value)


def _date(moment: datetime, format: str) -> str:
    tokens = DATE_TOKEN.findall(format)
    letters = [token[0].lower() for token in tokens if token[0] in "ymdhsYMDHS"]
    if not letters:
        raise UserError(f"{format!r} is no format for a date. Use one like 'yyyy-mm-dd'.")
    parts, place = [], 0
    for token in tokens:
        if token[0] not in "ymdhsYMDHS":
            parts.append(token.strip('"').removeprefix("\\"))
            continue
        is_minutes = letters[:place][-1:] == ["h"] or letters[place + 1 :][:1] == ["s"]
        parts.append(_field(moment, letters[place], len(token), is_minutes))
        place += 1
    return "".join(parts)


def _field(moment: datetime, letter: str, width: int, is_minutes: bool) -> str:
    if letter == "y":
        return str(moment.year)[-2 if width < 3 else 0 :]
    if width > 2 and letter in "md":
        name = calendar.month_name[moment.month] if letter == "m" else f"{moment:%A}"
        return name[: 3 if width == 3 else None]
    month = moment.minute if is_minutes else moment.month
    number = {"m": month, "d": moment.day, "h": moment.hour, "s": moment.second}[letter]
    return f"{number:0{min(width, 2)}}"
