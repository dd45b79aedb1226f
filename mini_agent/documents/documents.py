"""The sturdier work behind v04's tools: local readers, messy tables, many files, and a cache."""

from collections.abc import Awaitable, Callable
from functools import partial

import v04_doc_tools as v04
from mini_agent.documents import (
    batch,
    citations,
    cloud,
    drafts,
    file_query,
    file_reader,
    file_search,
    file_writer,
    local_extract,
    overview,
    paid,
)
from mini_agent.documents.citations import Answer, Verdict
from mini_agent.documents.paths import fetch, is_pattern
from mini_agent.protocols import ToolResult
from mini_agent.readers.document import Document
from mini_agent.tables.sources import Purpose
from mini_agent.tables.sql import Result
from v02_structured import Agent

INSTRUCTIONS = """\
parse and grep read spreadsheets, PDF, Word, decks, web pages, mail, zips and scans. A file inside
a mail or zip is "mail.eml/invoice.pdf". `paths` takes patterns, and so does the `path` of extract
and classify. Their `save_as`, and query's, writes a CSV file.
In SQL, a sheet is "STEM_SHEET", dates are ISO text, and rowid is the row's number. Extras:
all_files, median, stddev, REGEXP, regexp_replace, regexp_extract, similarity(a, b) from 0 to 1, and
"TABLE__cells", the raw grid. Format money with text(value, '#,##0.00').
A writer's `sql` runs over its `paths` and becomes the rows; its texts take {{SELECT ...}} too."""


class Documents:
    in_words = staticmethod(file_writer.in_words)
    protector = staticmethod(file_writer.protector)

    def __init__(self, agent: Agent) -> None:
        self.agent, self.workspace = agent, agent.workspace

    async def parse(self, tool: v04.Parse, limit: float = file_reader.MAX_SHOWN) -> str:
        data, wanted = await fetch(self.workspace, tool.path), file_reader.page_numbers(tool.pages)
        in_cloud = partial(self._parse_in_cloud, tool.path, data, wanted)
        document, note = await cloud.or_else(self.agent, tool.path, data, in_cloud)
        document = document or await file_reader.read(tool.path, data, wanted, self.workspace.store)
        return file_reader.parsed(tool.path, document, wanted, limit, note)

    async def _parse_in_cloud(self, path: str, data: bytes, wanted: list[int]) -> Document:
        pages = await paid.Pages.of(self.agent, data, wanted)  # each page is paid for once
        if pages.options:
            async with cloud.upload(self.agent, path, data, "parse") as remote:
                api = remote.client.parsing
                job = await remote.run(api, file_id=remote.file_id, tier=v04.TIER, **pages.options)
                pages.add((await api.get(job, expand=["markdown"])).markdown.pages)
        return pages.document()

    async def extract(self, tool: v04.Extract) -> str:
        fields = dict(v04.named([each.replace("：", ":") for each in tool.fields]))
        properties = {name: {"type": "string", "description": fields[name]} for name in fields}
        configuration = {
            "data_schema": {"type": "object", "properties": properties},
            "tier": v04.TIER,
            "cite_sources": True,
            "confidence_scores": True,
            "disable_cache": True,
        }

        async def in_cloud(remote: cloud.Remote) -> Answer:
            api = remote.client.extract
            job = await remote.run(api, file_input=remote.file_id, configuration=configuration)
            result = await api.get(job, expand=["extract_metadata"])
            return citations.report([citations.from_cloud(name, result) for name in fields], None)

        here = partial(local_extract.extract, self.agent, fields=fields)
        cited = [f"{name}_{part}" for name in fields for part in ("page", "quote")]
        return await self._ask(tool, in_cloud, here, list(fields), cited)

    async def classify(self, tool: v04.Classify) -> str:
        kinds = dict(v04.named([each.replace("：", ":") for each in tool.categories]))
        rules = [{"type": name, "description": f"The kind: {kinds[name]}"} for name in kinds]
        configuration = {"rules": rules, **cloud.CLASSIFY_OPTIONS}

        async def in_cloud(remote: cloud.Remote) -> Answer:
            api = remote.client.classify
            job = await remote.run(api, file_input=remote.file_id, configuration=configuration)
            said = (await api.get(job)).result
            verdict = Verdict(category=said.type, confidence=said.confidence, reason=said.reasoning)
            return verdict.answer()

        here = partial(local_extract.classify, self.agent, categories=kinds)
        return await self._ask(tool, in_cloud, here, ["category", "confidence"], ["reason"])

    async def _ask(
        self,
        tool: v04.Extract | v04.Classify,
        in_cloud: Callable[[cloud.Remote], Awaitable[Answer]],
        here: Callable[[str, bytes], Awaitable[Answer]],
        shown: list[str],
        extra: list[str],
    ) -> str:
        """One file's answer, or a table of many. LlamaCloud is paid once for each."""
        agent = self.agent

        async def read(path: str, data: bytes) -> Answer:
            async def job() -> Answer:
                async with cloud.upload(agent, path, data, tool.tool_name()) as remote:
                    return await in_cloud(remote)

            stored = partial(paid.kept, agent, tool, data, "LlamaCloud", job)
            answer, note = await cloud.or_else(agent, path, data, stored)
            return answer or (await here(path, data)).after(note)

        if tool.save_as or is_pattern(self.workspace, tool.path):
            return await batch.tabulate(agent, tool, read, shown, extra)
        answer = await read(tool.path, await fetch(self.workspace, tool.path))
        return ToolResult(answer, [citations.proven([tool.path], answer)])

    async def grep(self, tool: v04.Grep) -> str:
        return await file_search.grep(self.workspace, tool.pattern, tool.path or ".")

    async def query(self, paths: list[str], sql: str, purpose: Purpose = "look") -> Result:
        """It is refused if the result, put to that purpose, depends on what a file leaves open."""
        return await file_query.run(self.agent, paths, sql, self._parse_in_cloud, purpose)

    async def show_query(self, tool: v04.Query) -> str:
        result = await self.query(tool.paths, tool.sql, "copy" if tool.save_as else "look")
        text = f"{file_reader.preview(result.rows)}\n\n{result.about}"
        if not tool.save_as:
            return text
        saved = await file_writer.as_csv(self.workspace, tool.save_as, result.rows)
        return ToolResult(f"{text}\n{saved}", [drafts.typed({"path": tool.save_as})])

    async def with_a_view(self, task: str) -> str:
        return await overview.added_to(self.agent, task)
