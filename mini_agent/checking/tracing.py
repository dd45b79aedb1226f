"""Follow figures back to what the agent was given."""

import asyncio
import re
from typing import Any, Literal, NamedTuple

from mini_agent import cloud, documents
from mini_agent.checking import figures, outputs, queries
from mini_agent.checking.figures import Figure
from mini_agent.errors import UserError
from mini_agent.history import History
from mini_agent.processes import isolated

MAX_SOURCES = 300  # kept between tasks
SECONDS = 120


class Source(NamedTuple):
    """Where figures may come from. Files and queries are read only if a figure needs them."""

    kind: Literal["told", "file", "query", "summed query", "total"]
    names: list[str]  # the files, or else who told us
    sql: str = ""
    numbers: list[float] | None = None


def told(who: str, text: str, echo: str = "") -> Source:
    """`echo` is what the model sent: a tool that repeats it back has confirmed nothing."""
    return Source("told", [who], numbers=sorted(figures.numbers(text) - figures.numbers(echo)))


def is_for_cloud(agent: Any, path: str) -> bool:
    wanted = cloud.wants(agent.settings, path, agent.workspace.read(path))
    return wanted and not History(agent.workspace).is_agents(path)


def recall(workspace: Any) -> list[Source]:
    """Kept with the files, because a served agent is built anew for every task."""
    return [Source(*each) for each in workspace.store.get("sources", [])]


def record(workspace: Any, new: list[Source]) -> None:
    if new := [each for each in new if each.names and each.numbers != []]:
        old = [each for each in recall(workspace) if each not in new]
        workspace.store.put("sources", [*old, *new][-MAX_SOURCES:])


class Tracer:
    """One check, over files that do not change while it lasts."""

    def __init__(self, workspace: Any) -> None:
        self.workspace, self.history = workspace, History(workspace)
        self.sources = recall(workspace)[::-1]  # the latest is the likeliest
        self.used: set[str] = set()
        self.failures: list[str] = []
        self.open_files: list[str] = []  # being traced, so they cannot vouch for themselves
        self.results: dict[str, tuple[outputs.Content, list[Figure]]] = {}
        self.cache: dict[Any, set[float]] = {}

    async def check_file(self, path: str) -> tuple[outputs.Content, list[Figure]]:
        """What the agent put in a file, and which of those figures have no source."""
        if path not in self.results:
            document = await documents.read(path, self.workspace.read(path))
            original = self.users_version(path) or b""
            before = await documents.read(path, original) if original.strip() else None
            scan = "mini_agent.checking.outputs:added"
            content = await isolated(scan, document, before, seconds=SECONDS)
            self.open_files.append(path)
            try:
                result = content, await self.untraced(content.figures)
            finally:
                self.open_files.pop()
            if self.open_files and result[1]:  # it may yet be traced through a file that is open
                return result
            self.results[path] = result
        return self.results[path]

    async def untraced(self, left: list[Figure]) -> list[Figure]:
        for source in self.sources:
            if not left:
                break
            try:
                known = await self.numbers(source)
            except UserError as error:
                self.failures.append(str(error).partition("\n")[0])
                continue
            count, left = len(left), await asyncio.to_thread(figures.untraced, left, known)
            if len(left) < count:
                self.used |= set(source.names)
        return left

    async def numbers(self, source: Source) -> set[float]:
        if source.kind == "told":
            return set(source.numbers or [])
        if source.kind == "file":
            return await self.in_file(source.names[0])
        if source.kind == "total":  # of typed rows, so it is as good as they are
            is_own = self.open_files[-1:] == source.names
            is_good = is_own or await self.is_traced(source.names[0])
            return set(map(abs, source.numbers or [])) if is_good else set()
        theirs = {path: self.users_version(path) for path in source.names}
        present = theirs | {p: self.workspace.read(p) for p in theirs if await self.is_traced(p)}
        if present == theirs or None in theirs.values():
            return await self.in_query(source, present)
        # The query may have run before the agent's edit, or after it.
        return await self.in_query(source, theirs) | await self.in_query(source, present)

    def credits(self, read: set[str]) -> list[str]:
        """What was read or relied on, apart from the agent's own work."""
        names = sorted(read | self.used)
        return [n for n in names if not self.history.is_agents(n) or self.history.original(n)]

    def users_version(self, path: str) -> bytes | None:
        if self.history.is_agents(path):
            return self.history.original(path)
        data: bytes | None = self.workspace.store.read(path)
        return data

    async def is_traced(self, path: str) -> bool:
        """Whether this is the agent's own file, and every figure in it has a source."""
        if path in self.open_files or not self.history.is_agents(path):
            return False
        return not (await self.check_file(path))[1]

    async def in_file(self, path: str) -> set[float]:
        if path not in self.cache and (data := self.users_version(path) or b"").strip():
            document = await documents.read(path, data)
            read = "mini_agent.checking.outputs:numbers"
            self.cache[path] = await isolated(read, document, seconds=SECONDS)
        return self.cache.get(path, set())

    async def in_query(self, source: Source, files: dict[str, Any]) -> set[float]:
        if None in files.values():
            return set()
        key = (source.kind, source.sql, *files.items())
        if key not in self.cache:
            twin = queries.disturbed(source.sql, await self.given(source.sql))
            result = await documents.query(files, source.sql)
            other = result if twin == source.sql else await documents.query(files, twin)
            rows = (result.rows[1:], other.rows[1:], source.kind == "summed query")
            found = await asyncio.to_thread(queries.numbers, source.sql, *rows)
            sizes = re.findall(r"\(([\d,]+) rows\)", result.about)
            self.cache[key] = found | figures.numbers("\n".join(sizes))
        return self.cache[key]

    async def given(self, sql: str) -> set[float]:
        """SQL cannot reach the user's words or a page, so their numbers have to be typed in."""
        found: set[float] = set()
        for source in self.sources if any(queries.typed(sql)) else []:
            is_table = re.search(r"(?i)\.(xls[xm]?|ods|[ct]sv)$", source.names[0])
            if source.kind == "told" or source.kind == "file" and not is_table:
                found |= await self.numbers(source)
        return found
