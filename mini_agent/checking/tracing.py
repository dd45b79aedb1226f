"""Follow figures back to what the agent was given."""

import json
import posixpath
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any, TypeVar

from mini_agent.checking import figures, outputs, queries
from mini_agent.checking.figures import Figure
from mini_agent.documents import formats, reading
from mini_agent.errors import UserError
from mini_agent.model.messages import text_of
from mini_agent.processes import aside, isolated
from mini_agent.protocols import Agent, Source, Workspace
from mini_agent.workspace.history import History

MAX_SOURCES = 300  # kept between tasks
T = TypeVar("T")
SECONDS = 120


def told(who: str, text: str, echo: str = "") -> Source:
    """`echo` is what the model sent: a tool that repeats it back has confirmed nothing."""
    return Source("told", [who], numbers=sorted(figures.numbers(text) - figures.numbers(echo)))


def vouched(agent: Agent, tool: str, text: str, declared: list[Source] | None) -> list[Source]:
    """What a tool's result entitles the model to say, given the sources that the tool declared.

    One that declares none may be handing back the model's own words. So it vouches for no number
    that the model has typed, and for nothing at all if it opened a file that the agent wrote.
    """
    workspace, history, found = agent.workspace, History(agent.workspace), []
    if declared is None:
        opened = list(workspace.store.paths_read)
        is_tainted = not figures.numbers(text) or any(map(history.is_agents, opened))
        declared = [] if is_tainted else [Source("reported", [tool])]
    for source in declared:
        if source.kind == "reported":
            found.append(_without_echoes(told(source.names[0], text), text, _typed(agent)))
        elif source.kind != "told":
            found.append(source._replace(names=list(map(workspace.check, source.names))))
        elif not history.is_agents(name := posixpath.normpath(source.names[0].replace("\\", "/"))):
            found.append(told(name, text))
    return found


def _typed(agent: Agent) -> set[float]:
    """Every number in the model's tool calls and thoughts, however it was wrapped."""
    said = [text_of(message) for message in agent.messages if message["role"] == "assistant"]
    said += [json.dumps(each, ensure_ascii=False) for each in History(agent.workspace).arguments()]
    text = "\n".join(said).replace("\\n", "\n")
    digits = re.findall(r"\d+(?:\.\d+)?", text + "\n" + text.replace(",", ""))
    return figures.numbers(text) | set(map(float, digits))


def _without_echoes(source: Source, text: str, typed: set[float]) -> Source:
    """A typed number that comes back rounded, or in thousands, is still the model's own."""
    ordered = sorted(typed)
    spans = [span for figure in figures.find(text) for span in figure.readings]
    echoes = [(a, b) for a, b in spans if bisect_left(ordered, a) < bisect_right(ordered, b)]
    fresh = set(source.numbers or []) - typed
    kept = [number for number in fresh if not any(low <= number <= high for low, high in echoes)]
    return source._replace(numbers=sorted(kept))


def recall(workspace: Workspace) -> list[Source]:
    """Kept with the files, because a served agent is built anew for every task."""
    return [Source(*each) for each in workspace.store.get("sources", [])]


def record(workspace: Workspace, new: list[Source]) -> None:
    if new := [each for each in new if each.names and each.numbers != []]:
        old = [each for each in recall(workspace) if each not in new]
        workspace.store.put("sources", [*old, *new][-MAX_SOURCES:])


async def _worked_out(size: int, function: Callable[..., T], *args: Any) -> T:
    """Much work gets a process. In a thread it would still take the server's share of Python."""
    return await isolated(function, *args, seconds=SECONDS) if size > 2_000 else function(*args)


class Tracer:
    """One check, over files that do not change while it lasts."""

    def __init__(self, workspace: Workspace) -> None:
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
            document = await reading.read(path, await aside(self.workspace.read, path))
            original = await aside(self.users_version, path) or b""
            before = await reading.read(path, original) if original.strip() else None
            content = await isolated(outputs.added, document, before, seconds=SECONDS)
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
            count = len(left)
            left = await _worked_out(count + len(known), figures.untraced, left, known)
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
        theirs = {path: await aside(self.users_version, path) for path in source.names}
        traced = [path for path in theirs if await self.is_traced(path)]
        present = theirs | {path: await aside(self.workspace.read, path) for path in traced}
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
        return self.workspace.store.read(path)

    async def is_traced(self, path: str) -> bool:
        """Whether this is the agent's own file, and every figure in it has a source."""
        if path in self.open_files or not await aside(self.history.is_agents, path):
            return False
        return not (await self.check_file(path))[1]

    async def in_file(self, path: str) -> set[float]:
        if (
            path not in self.cache
            and (data := await aside(self.users_version, path) or b"").strip()
        ):
            document = await reading.read(path, data)
            self.cache[path] = await isolated(outputs.numbers, document, seconds=SECONDS)
        return self.cache.get(path, set())

    async def in_query(self, source: Source, files: dict[str, Any]) -> set[float]:
        if None in files.values():
            return set()
        key = (source.kind, source.sql, *files.items())
        if key not in self.cache:
            twin = queries.disturbed(source.sql, await self.given(source.sql))
            result = await reading.query(files, source.sql)
            other = result if twin == source.sql else await reading.query(files, twin)
            rows = (result.rows[1:], other.rows[1:], source.kind == "summed query")
            found = await _worked_out(len(result.rows), queries.numbers, source.sql, *rows)
            sizes = re.findall(r"\(([\d,]+) rows\)", result.about)
            self.cache[key] = found | figures.numbers("\n".join(sizes))
        return self.cache[key]

    async def given(self, sql: str) -> set[float]:
        """SQL cannot reach the user's words or a page, so their numbers have to be typed in."""
        found: set[float] = set()
        for source in self.sources if any(queries.typed(sql)) else []:
            is_table = formats.by_name(source.names[0]).tables
            if source.kind == "told" or source.kind == "file" and not is_table:
                found |= await self.numbers(source)
        return found
