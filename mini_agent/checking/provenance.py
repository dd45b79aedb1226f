"""How each of the agent's files was made: what the model typed, and which queries filled it."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from mini_agent.documents.paths import outermost
from mini_agent.protocols import Workspace
from mini_agent.workspace import evidence
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import History

Level = Literal["computed", "matched", "unverified"]
LEVELS: tuple[Level, ...] = ("computed", "matched", "unverified")


class Check(NamedTuple):
    """One figure, or one table that a query filled."""

    file: str  # "" for the answer
    text: str
    level: Level
    source: str
    sentence: str = ""
    where: str = ""
    evidence: str = ""  # the source's line, or a table
    sql: str = ""
    doubt: str = ""
    found: str = ""  # the figure as the source writes it
    names: tuple[str, ...] = ()  # of its sources

    def for_event(self) -> dict[str, str]:
        return {"file": self.file, "text": self.text, "level": self.level, "source": self.source}


class Asked(BaseModel):
    """A query that filled something in."""

    sql: str
    names: list[str]
    rows: str  # the first few, as a table
    count: int
    value: str = ""  # if it stands in a sentence
    level: Level = "computed"  # that of the worst of its files
    doubt: str = ""


class Draft(BaseModel):
    text: str  # Markdown, or a text file's own form. {{SELECT ...}} and {{=FORMULA}} are not filled
    queries: list[Asked] = []
    is_whole: bool = False


class Made(BaseModel):
    task: int = 0
    level: Level = "unverified"  # of its worst figure
    floor: Level = "computed"  # of what it held before its drafts
    base: str = ""  # the digest of that
    drafts: list[Draft] = []
    extracted: int = 0  # rows, if this is a table from `extract`
    doubted: list[str] = []  # its columns in which a value was not found in its file
    is_users: bool = False  # a file of theirs, which the agent only copied


def worst(*levels: Level) -> Level:
    return max(levels, key=LEVELS.index, default="computed")


def of_bytes(workspace: Workspace, data: bytes) -> Made | None:
    record: dict[str, Any] | None = workspace.store.get(evidence.MADE + digest(data))
    return Made.model_validate(record) if record else None


def of_file(workspace: Workspace, path: str) -> Made | None:
    """None for a file of the user's. One that an earlier stage wrote counts as unverified."""
    if (data := workspace.store.read(path)) is None:
        path = outermost(path, workspace.sizes())
        data = workspace.store.read(path)
    if not data:
        return None
    if made := of_bytes(workspace, data):
        return None if made.is_users else made
    return Made(floor="unverified") if History(workspace).is_agents(path) else None


def keep(workspace: Workspace, data: bytes, made: Made) -> None:
    workspace.store.put(evidence.MADE + digest(data), made.model_dump())


def standing(workspace: Workspace, names: list[str], sql: str = "") -> tuple[Level, str]:
    """How far these files can be trusted as a source, and why no further."""
    level: Level = "computed"
    for name in names:
        if not (made := of_file(workspace, name)):
            continue
        is_wide = "*" in sql.replace("(*)", "") or not sql
        is_spared = made.doubted and not is_wide and not any(each in sql for each in made.doubted)
        if made.level == "unverified" and not is_spared:
            return "unverified", f"{name} holds figures that have no source"
        level = worst(level, "matched" if is_spared else made.level)
    return level, ""
