"""Listen to one tool call, and record what it showed the model and what it put in files."""

import json
from contextlib import ExitStack, suppress
from typing import Any, Self

from mini_agent.checking import figures, provenance, queries
from mini_agent.checking.facts import Shown
from mini_agent.checking.figure_tracer import Tracer
from mini_agent.checking.provenance import Asked, Draft, Made, Trust
from mini_agent.documents import drafts, file_query, file_reader, file_writer, paths
from mini_agent.documents.file_query import Ran
from mini_agent.errors import UserError
from mini_agent.model.messages import text_of
from mini_agent.processes import aside, in_thread
from mini_agent.protocols import Source, Write
from mini_agent.workspace import evidence
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import History
from v02_structured import Agent

WRITING = ("typed", "edited", "copied", "extracted")


class Call(ExitStack):
    def __init__(self, agent: Agent, tool: Any, task: int, own: list[Shown] | None = None) -> None:
        """What a sub-agent is shown goes into its `own` list, and is no evidence for others."""
        super().__init__()
        self.agent, self.workspace, self.tool, self.task = agent, agent.workspace, tool, task
        self.tracer = Tracer(self.workspace, own=own)
        self.before: dict[str, tuple[bytes, Made | None]] = {}

    def __enter__(self) -> Self:
        self.workspace.store.paths_read.clear()
        self.enter_context(self.workspace.wrap(self._note_write))
        self.ran = self.enter_context(file_query.overheard())
        return self

    def _note_write(self, write: Write, path: str, data: bytes) -> None:
        if path not in self.before:
            self.before[path] = self._state_of(path)
        write(path, data)

    def _state_of(self, path: str) -> tuple[bytes, Made | None]:
        return self.workspace.store.read(path) or b"", provenance.of_file(self.workspace, path)

    async def trust(self, files: dict[str, str], sql: str = "", is_old: bool = True) -> Trust:
        """A query saw its files as they were before this call wrote any."""
        known = {path: made for path, (_, made) in self.before.items() if is_old}
        return await in_thread(provenance.trust, self.workspace, files, sql, known)

    async def draft(self, text: str | None, is_whole: bool = True) -> Draft:
        """What the model typed, with the queries that this call ran."""
        inline = {sql.strip() for sql in file_writer.PLACEHOLDER.findall(text or "")}
        asked = {}
        for sql, files, (rows, about, origins) in self.ran:
            trust = await self.trust(origins, sql)
            trust.about += about[:1_000]
            asked[sql] = Asked(
                sql=sql.strip(),
                names=list(origins or files),
                rows=drafts.as_written(rows, sql, self.tool.model_dump()),
                count=len(rows) - 1,
                value=file_writer.in_words(rows, sql) if sql.strip() in inline else "",
                **trust.model_dump(),
            )
            if trust.level != "unverified" and rows[2:]:  # the answer may say how long a table is
                self.keep(Shown(asked[sql].names, f"{len(rows) - 1} rows.", sql, (), trust.origin))
        return Draft(text=text, queries=list(asked.values()), is_whole=is_whole)

    async def record(self, text: str, declared: list[Source] | None) -> set[str]:
        """Returns the files that the tool read."""
        opened = list(self.workspace.store.paths_read)
        if declared and declared[0].kind == "scripted":
            return set(declared[0].names)
        sources = await self.record_files(declared)
        if self.ran and (not self.before or self.tool.tool_name() == "query"):
            await self._record_query(self.ran[-1], text)
        elif declared is None and not sources and not self.before:  # it may echo the agent's files
            if (await self.trust(dict.fromkeys(opened, ""))).level == "computed":
                await self._record_text(Source("reported", [self.tool.tool_name()]), text)
        else:  # what a writer says of its file, such as a formula's result, is as good as that file
            for source in [each for each in sources if each.kind not in WRITING] or sources[:1]:
                await self._record_text(source, text)
        read = {name for each in sources if each.kind == "file" for name in each.names}
        return read | {name for ran in self.ran for name in ran.files}

    async def record_files(self, declared: list[Source] | None) -> list[Source]:
        """Returns the call's sources."""
        declared = drafts.implied(self.tool.model_dump(), self.tool.tool_name()) or declared
        sources = [each.checked(self.workspace.check) for each in declared or []]
        written = {each.names[0]: each for each in sources if each.kind in WRITING}
        if self.ran and not self.before:  # its queries may have filled in just what was typed there
            self.before = {path: old for path in written if (old := self._state_of(path))[1]}
        for path in self.before if all(each.kind != "scripted" for each in sources) else []:
            await self._record_file(path, written.get(path))
        return sources

    async def _record_file(self, path: str, source: Source | None) -> None:
        data, (old, earlier) = await aside(self.workspace.read, path), self.before[path]
        kind, (_, *others), text = source or ("edited", [path], None)
        is_known = kind == "copied" and provenance.of_bytes(self.workspace, data)
        if is_known or data == old and not self.ran:
            return
        if others and others[-1] != path and kind != "extracted":
            old = await paths.fetch(self.workspace, others[-1])
            earlier = provenance.of_file(self.workspace, others[-1])
        if kind in ("copied", "extracted"):
            trust = await self.trust(dict.fromkeys(others, ""))
            made = Made(floor=trust.level, origin=trust.origin)
            made.is_users = kind == "copied" and data == old and not earlier
            if kind == "extracted":
                made.extracted, made.doubted = len(others), (text or "").splitlines()
        else:
            if others:  # saved under a new name, so the history may lack the original
                await aside(History(self.workspace).keep, old)
            draft = await self.draft(text, is_whole=kind == "typed")
            made = provenance.after(earlier, digest(old) if old else "", draft)
        provenance.keep(self.workspace, data, made.model_copy(update={"task": self.task}))
        await self.tracer.in_written(path)  # the next call may query it

    async def _record_text(self, source: Source, text: str) -> None:
        names = source.names[:1] if source.kind in WRITING else source.names
        trust = await self.trust(dict.fromkeys(names, ""), is_old=False)
        echoes = self._typed() if source.kind == "reported" else []
        if trust.level != "unverified":
            text = source.text if source.kind == "file" and source.text else text
            self.keep(Shown(names, text, "", echoes, trust.origin))

    async def _record_query(self, ran: Ran, text: str) -> None:
        """With a constant from nowhere, only the cells that do not depend on it count."""
        (rows, _, origins), trust = ran.result, await self.trust(ran.result.origins, ran.sql)
        with suppress(UserError):
            invented = await self.tracer.invented([value for _, value in queries.typed(ran.sql)])
            if (twin := queries.disturbed(ran.sql, invented)) != ran.sql:
                others = (await file_reader.query(ran.files, twin, self.workspace.store)).rows
                pairs = zip(rows[1:1000], others[1:], strict=False)
                kept = [[a if a == b else None for a, b in zip(*p, strict=True)] for p in pairs]
                text = file_reader.preview([rows[0], *kept])
            if trust.level != "unverified":
                self.keep(Shown(list(origins or ran.files), text, ran.sql, origin=trust.origin))

    def keep(self, shown: Shown) -> None:
        shown = shown._replace(text=self.agent.settings.redact(shown.text))
        if self.tracer.own is None:
            evidence.add_shown(self.workspace.store, self.task, shown._asdict())
        else:
            self.tracer.own.insert(0, shown)

    def _typed(self) -> list[float]:
        """Every number in the model's tool calls and thoughts, however it was wrapped."""
        said = [text_of(each) for each in self.agent.messages if each["role"] == "assistant"]
        said += [json.dumps(a, ensure_ascii=False) for a in History(self.workspace).arguments()]
        return figures.numbers("\n".join(said).replace("\\n", "\n"))
