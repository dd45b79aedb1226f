"""A file's tables as they are kept: a database, and what is known of each table in it."""

import unicodedata
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from mini_agent.tables.doubts import Doubt
from mini_agent.tables.units import Unit


def key(name: str) -> str:
    """What stays the same when another office types the same heading."""
    return "".join(unicodedata.normalize("NFKC", name).lower().replace("_", " ").split())


@dataclass
class Field:
    name: str
    kind: str  # "number", "date" or "text"; "" if it is empty
    type: str  # in SQL
    unit: Unit = Unit()
    doubts: list[Doubt] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    is_loaded: bool = True  # of a long file, only what the query needs is
    has_gaps: bool = False
    letter: str = ""  # of its column, in a sheet
    is_hidden: bool = False


@dataclass(eq=False)
class Stored:
    suffix: str  # its name after the file's stem
    sheet: str
    size: int
    fields: list[Field]
    notes: list[str]
    doubts: list[Doubt]  # about its rows
    span: tuple[int, int]  # its first row and its last
    totals: list[int]  # the rows that were left out as such
    records: dict[str, int] = field(default_factory=dict)  # each dated row's number, by its digest
    is_hidden: bool = False

    @cached_property
    def by_key(self) -> dict[str, Field]:
        found: dict[str, Field] = {}
        for each in self.fields:
            found[each.name if key(each.name) in found else key(each.name)] = each
        return found


@dataclass
class Loaded:
    """The tables are named t0, t1... so that the same bytes under any path can share them."""

    database: bytes
    tables: list[Stored]
    notes: list[str]
    main: int | None  # the table that also goes by the stem alone

    def has(self, names: list[str] | None) -> bool:
        """Whether the columns with these keys were loaded. None stands for all."""
        absent = {k for t in self.tables for k, each in t.by_key.items() if not each.is_loaded}
        return not absent or names is not None and not absent & set(names)

    def about(self) -> list[Any]:
        """All but the database, as JSON can hold it."""
        return [list(map(asdict, self.tables)), self.notes, self.main]

    @classmethod
    def restored(cls, about: list[Any], database: bytes) -> Self:
        def doubts(kept: dict[str, Any]) -> dict[str, Any]:
            return kept | {"doubts": [Doubt(**each) for each in kept["doubts"]]}

        def column(kept: dict[str, Any]) -> Field:
            return Field(**doubts(kept | {"unit": Unit(*kept["unit"])}))

        tables = [
            Stored(**doubts(t | {"fields": list(map(column, t["fields"]))})) for t in about[0]
        ]
        return cls(database, tables, *about[1:])
