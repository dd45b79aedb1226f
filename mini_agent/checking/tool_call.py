"""Listen to one tool call, and record what it showed the model and what it put in files."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from mini_agent.checking import figure_tracer, figures, outputs, provenance, queries
from mini_agent.checking.facts import Shown
from mini_agent.checking.provenance import Asked, Draft, Made
from mini_agent.documents import drafts, file_query, file_reader, file_writer, paths
from mini_agent.documents.file_query import Ran
from mini_agent.errors import UserError
from mini_agent.model.messages import text_of
from mini_agent.processes import aside, in_thread
from mini_agent.protocols import Source, Write
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import History
from v02_structured import Agent
from v04_doc_tools import PLACEHOLDER

WRITING = ("typed", "edited", "copied", "extracted")
GREP_HIT = re.compile(r"(.+?)(?: \((page \d+[^)]*)\))?:(\d+): (.*)")
MAX_ROWS = 12  # of a query's result, kept as evidence


class Call(ExitStack):
    def __init__(self, agent: Agent, tool: Any, task: int, own: list[Shown] | None = None) -> None:
        """What a sub-agent is shown goes into its `own` list, and is no evidence for others."""
        super().__init__()
        self.own = own
        self.agent, self.workspace, self.tool, self.task = agent, agent.workspace, tool, task
        self.before: dict[str, tuple[bytes, Made | None]] = {}

    def __enter__(self) -> Self:
        self.workspace.store.paths_read.clear()
        self.enter_context(self.workspace.wrap(self._note_write))
        self.ran = self.enter_context(file_query.overheard())
        return self

    def _note_write(self, write: Write, path: str, data: bytes) -> None:
        if path not in self.before:
            old = self.workspace.store.read(path) or b""
            self.before[path] = old, provenance.of_file(self.workspace, path)
        write(path, data)

    async def draft(self, text: str, is_whole: bool = True) -> Draft:
        """What the model typed, with the queries that this call ran."""
        inline = {sql.strip() for sql in PLACEHOLDER.findall(text)}
        asked = {each.sql: await self._asked(each, each.sql.strip() in inline) for each in self.ran}
        return Draft(text=text, queries=list(asked.values()), is_whole=is_whole)

    async def _asked(self, ran: Ran, is_inline: bool) -> Asked:
        rows, others = ran.result.rows, [name for name in ran.files if name not in self.before]
        level, doubt = await self._standing(others, ran.sql)
        for name in set(ran.files) - set(others):  # the query saw it before the write
            if made := self.before[name][1]:
                level, doubt = provenance.worst(level, made.level), doubt or f"it reads {name}"
        return Asked(
            sql=ran.sql.strip(),
            names=list(ran.files),
            rows=file_reader.preview(rows[: MAX_ROWS + 1], 2_000).partition("\n[Cut")[0],
            count=len(rows) - 1,
            value=file_writer.in_words(rows, ran.sql) if is_inline else "",
            level=level,
            doubt=doubt,
        )

    async def _standing(self, names: list[str], sql: str = "") -> tuple[provenance.Level, str]:
        return await in_thread(provenance.standing, self.workspace, names, sql)

    async def record(self, text: str, declared: list[Source] | None) -> set[str]:
        """Returns the files that the tool read."""
        opened = list(self.workspace.store.paths_read)
        declared = self._implied() if declared is None else declared
        sources = [each._replace(names=self._checked(each)) for each in declared or []]
        for path in self.before:
            own = (each for each in sources if each.kind in WRITING and each.names[0] == path)
            await self._record_file(path, next(own, None))
        read = [each for each in sources if each.kind not in WRITING]
        # A tool that declares nothing may hand back the agent's own words.
        if declared is None and not self.ran and re.search(r"\d", text):
            is_clean = not self.before and (await self._standing(opened))[0] == "computed"
            read = [Source("reported", [self.tool.tool_name()])] if is_clean else []
        for shown in await self._shown(self.agent.settings.redact(text), read):
            if self.own is None:
                figure_tracer.show(self.workspace, self.task, shown)
            else:
                self.own.insert(0, shown)
        queried = {name for ran in self.ran for name in ran.files}
        return queried | {each.names[0] for each in read if each.kind == "file"}

    def _implied(self) -> list[Source] | None:
        """What two tools of the first stages would declare, if they knew of sources."""
        if self.tool.tool_name() == "ask_user":
            return [Source("told", ["your words"])]
        if self.tool.tool_name() == "write_file":
            return [drafts.typed(self.tool.model_dump())]
        return None

    def _checked(self, source: Source) -> list[str]:
        is_files = source.kind not in ("told", "reported")
        return list(map(self.workspace.check, source.names)) if is_files else source.names

    async def _record_file(self, path: str, source: Source | None) -> None:
        data, (old, earlier) = await aside(self.workspace.read, path), self.before[path]
        is_copy = source and source.kind == "copied"
        if data == old or is_copy and provenance.of_bytes(self.workspace, data):
            return
        if source and source.kind == "edited" and source.names[-1] != path:  # under a new name
            old = await paths.fetch(self.workspace, source.names[-1])
            earlier = provenance.of_file(self.workspace, source.names[-1])
            await aside(History(self.workspace).keep, old)
        made = Made(base=digest(old) if old else "")
        if source and source.kind == "copied":
            made = Made(floor=(await self._standing(source.names[1:]))[0])
            is_same = data == await paths.fetch(self.workspace, source.names[-1])
            made.is_users = is_same and not provenance.of_file(self.workspace, source.names[-1])
        elif source and source.kind == "extracted":
            made = Made(extracted=len(source.names) - 1, doubted=source.text.splitlines())
        else:
            text = source.text if source else await outputs.news(path, old, data)
            draft = await self.draft(text, is_whole=bool(source and source.kind == "typed"))
            if earlier and draft.is_whole:
                made = Made(base=earlier.base if earlier.drafts else "")
            elif earlier and earlier.drafts:
                made = earlier
            elif earlier:
                made.floor = earlier.level
            made.drafts.append(draft)
        made.task = self.task
        provenance.keep(self.workspace, data, made)
        await figure_tracer.Tracer(self.workspace).in_written(path)  # the next call may query it

    async def _shown(self, text: str, sources: list[Source]) -> list[Shown]:
        names = list(dict.fromkeys(each.names[0] for each in sources if each.names))
        if self.ran and (not self.before or self.tool.tool_name() == "query"):
            return await self._of_query(self.ran[-1], text)
        if any(each.kind == "reported" for each in sources):
            return [Shown(names, text, echoes=_typed(self.agent))]
        if self.tool.tool_name() == "grep":
            found = list(_hits(text))
        else:
            found = [Shown(names, _without_doubts(text))] if names else []
        return [
            each for each in found if (await self._standing(list(each.names)))[0] != "unverified"
        ]

    async def _of_query(self, ran: Ran, text: str) -> list[Shown]:
        """With a constant from nowhere, only the cells that do not depend on it count."""
        names, rows = list(ran.files), ran.result.rows
        if (await self._standing(names, ran.sql))[0] == "unverified":
            return []
        given = await figure_tracer.Tracer(self.workspace, own=self.own).given(ran.sql)
        if (twin := queries.disturbed(ran.sql, given)) != ran.sql:
            try:
                others = (await file_reader.query(ran.files, twin, self.workspace.store)).rows
            except UserError:
                return []
            pairs = zip(rows[1:1000], others[1:], strict=False)
            kept = [[a if a == b else None for a, b in zip(*each, strict=True)] for each in pairs]
            text = f"{file_reader.preview([rows[0], *kept])}\n\n{ran.result.about}"
        return [Shown(names, _as_seen(text, len(rows) - 1), ran.sql)]


def _as_seen(text: str, count: int) -> str:
    """A query's rows and how many they are. Of its notes, only sizes and quotations are data."""
    table, _, about = text.partition("\n\n")
    sizes = re.findall(r'(?m)^(Table ".*?").*? (\([\d,]+ rows\))', about)
    quoted = re.findall(r"(?m)^  (?:Before it|Above the table): (.*)", about)
    notes = re.findall(r'(?m)^  (".*" is in .*)', about)
    lines = [f"The result has {count} rows.", *map(" ".join, sizes), *quoted, *notes]
    return "\n".join([table.partition("\n[Cut")[0], "", *lines])


def _without_doubts(text: str) -> str:
    """Our own footers, and what a model said of a file without proof, are not the file."""
    text = re.sub(r"(?m)^(\| [^|]+\.[A-Za-z]{2,4} \|).*UNVERIFIED[:,].*", r"\1", text)
    return re.sub(r"(?m)^(\[Cut: |Confidence: |Reason: |\|.*UNVERIFIED[:,]).*\n?", "", text)


def _hits(text: str) -> Iterator[Shown]:
    lines: dict[str, list[str]] = {}
    for hit in filter(None, map(GREP_HIT.fullmatch, text.splitlines())):
        place = f"## {hit[2].capitalize()}, line {hit[3]}\n" if hit[2] else ""
        lines.setdefault(hit[1], []).append(place + hit[4])
    return (Shown([name], "\n".join(found)) for name, found in lines.items())


def _typed(agent: Agent) -> list[float]:
    """Every number in the model's tool calls and thoughts, however it was wrapped."""
    said = [text_of(message) for message in agent.messages if message["role"] == "assistant"]
    said += [json.dumps(each, ensure_ascii=False) for each in History(agent.workspace).arguments()]
    text = "\n".join(said).replace("\\n", "\n")
    digits = re.findall(r"\d+(?:\.\d+)?", text + "\n" + text.replace(",", ""))
    return sorted(
        {each.values[0] for each in figures.find(text, every=True)} | set(map(float, digits))
    )
