"""The tables of several files: the names that they go by, and their description."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from mini_agent.tables.stored import Loaded, Stored

FEW, MAX_LINES = 3, 15  # tables of one shape to describe in full, and to name


@dataclass(eq=False)
class Entry:
    path: str
    file: Loaded
    index: int
    names: list[str] = field(default_factory=list)  # those to show
    wanted: set[str] = field(default_factory=set)  # in lower case, with those that it shares

    @property
    def table(self) -> Stored:
        return self.file.tables[self.index]

    @property
    def place(self) -> str:
        """For a message."""
        return self.path if len(self.file.tables) == 1 else f"{self.path} ({quote(self.names[0])})"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def entries(files: dict[str, Loaded]) -> list[Entry]:
    """A name that two tables could have is neither's. Each can always go by its path."""
    found = [Entry(path, file, n) for path, file in files.items() for n in range(len(file.tables))]
    for entry in found:
        suffix, stem = entry.table.suffix, PurePosixPath(entry.path).stem
        endings = dict.fromkeys(["", suffix] if entry.index == entry.file.main else [suffix])
        entry.names = [stem + ending for ending in endings]
        bases = [stem, str(PurePosixPath(entry.path).with_suffix("")), f"./{entry.path}"]
        bases += [entry.path, PurePosixPath(entry.path).name]  # models write FROM sales.csv
        entry.wanted = {(base + ending).lower() for base in bases for ending in endings}
    exact = {name for entry in found for name in entry.wanted}
    for entry in found:  # "a b" is also a_b
        entry.wanted |= {re.sub(r"\W", "_", name.lower()) for name in entry.names} - exact
    claims = Counter(name for entry in found for name in entry.wanted)
    for entry in found:
        pure, suffix = PurePosixPath(entry.path), entry.table.suffix
        names = [*entry.names, f"{pure.with_suffix('')}{suffix}", f"./{entry.path}{suffix}"]
        free = [n for n in names if claims[n.lower()] == 1 and not n.lower().startswith("sqlite_")]
        entry.names = [name for name in entry.names if name in free] or free[:1] or names[-1:]
    return found


def described(files: dict[str, Loaded], tables: list[Entry]) -> list[str]:
    lines, shapes = list[str](), dict[str, list[Entry]]()
    for entry in tables:
        shapes.setdefault(_columns(entry.table), []).append(entry)
    for entry in tables:
        columns, notes = _columns(entry.table), _notes(entry.table)
        first, *others = shapes[columns]
        head = f"Table {' or '.join(map(quote, entry.names))} ({entry.table.size:,} rows)"
        if entry is first or len(others) < FEW:
            head += f": {columns}"
        else:  # say only how it differs
            notes = [note for note in notes if note not in _notes(first.table)]
            if not notes and len(lines) >= MAX_LINES:
                continue
        lines.append("\n  ".join([head, *notes]))
    for path, file in files.items():
        notes = file.notes if file.tables else [*file.notes, "It holds no table."]
        lines += [f"{path}: {note}" for note in notes]
    return lines


def _columns(table: Stored) -> str:
    return ", ".join(f"{quote(each.name)} {each.kind or 'text'}" for each in table.fields)


def _notes(table: Stored) -> list[str]:
    notes = table.notes + [f"It {doubt.cause}." for doubt in table.doubts]
    for each in table.fields:
        notes += [f"{quote(each.name)} {doubt.cause}." for doubt in each.doubts]
    return notes
