"""How each of the agent's files was made: what the model typed, and which queries filled it."""

from textwrap import indent
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from mini_agent.documents.paths import outermost
from mini_agent.protocols import Workspace
from mini_agent.workspace import evidence
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import History

Level = Literal["computed", "matched", "unverified"]
LEVELS: tuple[Level, ...] = ("computed", "matched", "unverified")
MADE_FROM = "The agent made it from:"
MAX_TRACED = 12  # files or cells, behind one source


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
    origin: str = ""  # in words, back to the user's files
    context: str = ""  # more of the source, for the meaning check
    rivals: str = ""  # and other lines that have this number
    objection: str | None = None  # that check's: "" if it passed it, and None if it did not see it

    @property
    def standing(self) -> str:
        if self.level == "unverified":
            return "unverified"
        return "unseen" if self.objection is None else "doubted" if self.objection else "passed"

    def for_event(self) -> dict[str, str]:
        return {"file": self.file, "text": self.text, "level": self.level, "source": self.source}


class Trust(BaseModel):
    level: Level = "computed"  # that of the worst of some files
    doubt: str = ""  # why it is unverified
    origin: str = ""
    about: str = ""  # for the meaning check: the queries behind those files, and their columns


class Asked(Trust):
    """A query that filled something in."""

    sql: str
    names: list[str]
    rows: str  # the first few, as a table
    count: int
    value: str = ""  # if it stands in a sentence
    constants: list[float] = []  # if `sql` is a script: those that can reach its result


class Draft(BaseModel):
    """`text` is Markdown, or a text file's own form. {{SELECT ...}} and {{=FORMULA}} are not
    filled. It is None if the tool does not say what was typed: then all that is new was."""

    text: str | None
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
    origin: str = ""  # of its figures, in words

    @property
    def template(self) -> str:
        """What the letters of one mail merge have in common. Other files have none."""
        is_merged = self.base and self.drafts and self.drafts[-1].queries
        return self.model_dump_json(include={"base", "drafts"}) if is_merged else ""


def worst(*levels: Level) -> Level:
    return max(levels, key=LEVELS.index, default="computed")


def of_bytes(workspace: Workspace, data: bytes) -> Made | None:
    record = workspace.store.get(evidence.MADE + digest(data))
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


def after(earlier: Made | None, old: str, draft: Draft) -> Made:
    """How a file was made, once a draft has replaced or edited its bytes of the digest `old`."""
    if earlier and draft.is_whole:
        return Made(base=earlier.base if earlier.drafts else "", drafts=[draft])
    if earlier and earlier.drafts:
        return earlier.model_copy(update={"drafts": [*earlier.drafts, draft]})
    return Made(base=old, floor=earlier.level if earlier else "computed", drafts=[draft])


def trust(workspace: Workspace, files: dict[str, str], sql: str, known: dict[str, Any]) -> Trust:
    """Of these files as a source. Each has lines that say what was read, and may be `known`."""
    level: Level = "matched" if sql and not files else "computed"  # SELECT 7 is only typed
    doubt, about, parts = "", "", []
    for name, lines in files.items():
        made = known[name] if name in known else of_file(workspace, name)
        if made and made.origin:
            lines += f"\n{MADE_FROM}\n{indent(made.origin, '  ')}"
        parts.append(f"{name}\n{indent(lines.strip(), '  ')}".rstrip())
        if made:
            about += "".join(f"{name} is from {q.sql}\n" for d in made.drafts for q in d.queries)
            is_read = any(each in (sql.replace("(*)", "") or "*") for each in ["*", *made.doubted])
            level = worst(level, "matched" if made.doubted and not is_read else made.level)
        if level == "unverified" and not doubt:
            doubt = f"{name} holds figures that have no source"
    return Trust(level=level, doubt=doubt, origin=listed(parts), about=about[:3_000])


def listed(origins: list[str]) -> str:
    rest = [f"And {len(origins) - MAX_TRACED:,} more."] if origins[MAX_TRACED:] else []
    return "\n".join(origins[:MAX_TRACED] + rest)
