"""`grep` over text files and the text of documents."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from typing import NamedTuple

from mini_agent.documents import cache, file_reader, formats, paths
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.protocols import Source, ToolResult, Workspace
from mini_agent.readers.document import Page
from mini_agent.readers.file_kinds import damage_reported
from mini_agent.readers.sheets import some
from mini_agent.settings import Location
from mini_agent.workspace import patterns, textfiles
from mini_agent.workspace.agentfs import AgentFS, digest

BATCH = 200  # documents in one worker's call
MATCH_SECONDS = 5
ADVICE = "Simplify the pattern, or give a path."
AS_TEXT = (None, "csv", "html")  # searched line by line as they are, which is what edit_file sees


class _Text(NamedTuple):
    path: str
    pages: list[Page]
    gap: str = ""  # what could not be searched, and why


async def grep(
    workspace: Workspace, pattern: str, where: str, most: int = textfiles.MAX_MATCHES
) -> ToolResult:
    where, files = workspace.check(where), workspace.sizes()
    is_inside = any(map(paths.is_archive, where.split("/")[:-1]))
    names = await paths.expand(workspace, [where]) if is_inside else patterns.under(where, files)
    plain = [name for name in names if name in files and formats.claimed(name) in AS_TEXT]
    search = (workspace.store.path, plain, pattern, most)
    text, matched = await isolated(textfiles.search, *search, seconds=MATCH_SECONDS, advice=ADVICE)
    lines = [line for line in text.split("\n") if line != textfiles.NO_MATCHES]
    hits, gaps = list[str](), []
    left = sorted(set(names) - set(plain))
    while left and len(hits) <= most:
        batch, left = left[:BATCH], left[BATCH:]
        texts = await _texts(workspace, batch, files)
        found = await isolated(_hits, texts, pattern, most, seconds=MATCH_SECONDS, advice=ADVICE)
        hits += [line for _, line in found]
        matched += dict.fromkeys(path for path, _ in found)
        gaps += [f"{each.path} ({each.gap})" for each in texts if each.gap]
    if len(hits) > most:
        hits[most:] = [textfiles.MORE]
    if not is_inside:
        inside = (name for name in workspace.skipped if where == "." or name.startswith(where))
        gaps += [f"{name} ({workspace.skipped[name]})" for name in inside]
    if not matched:
        hits.insert(0, textfiles.NO_MATCHES)
    if gaps:
        lines.append(f"[Not searched: {some(gaps, 10)}.]")
    sources = [Source("file", [path], _quoted(path, hits + lines)) for path in matched]
    return ToolResult("\n".join(hits + lines), sources)


def _quoted(path: str, hits: list[str]) -> str:
    """One file's hits, each under its place."""
    own = re.compile(rf"{re.escape(path)}(?: \(page (.*?)\))?:(\d+): (.*)")
    found = filter(None, map(own.fullmatch, hits))
    return "\n".join(f"## Page {hit[1] or 1}, line {hit[2]}\n{hit[3]}" for hit in found) or " "


async def _texts(workspace: Workspace, batch: list[str], files: dict[str, int]) -> list[_Text]:
    try:
        given = {name: await paths.fetch(workspace, name) for name in batch if name not in files}
        return await isolated(
            _read, workspace.store.path, batch, given, seconds=file_reader.READ_SECONDS
        )
    except UserError as error:  # one file stopped the worker, and must not cost the others
        if len(batch) == 1:
            return [_Text(batch[0], [], str(error))]
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return [text for half in halves for text in await _texts(workspace, half, files)]


def _read(database: Location, batch: list[str], given: dict[str, bytes]) -> list[_Text]:
    with closing(AgentFS(database)) as store:
        files = ((name, given.get(name) or store.read(name) or b"") for name in batch)
        return [text for name, data in files for text in _bounded(store, name, data)]


def _bounded(store: AgentFS, path: str, data: bytes) -> list[_Text]:
    texts = list(islice(_with_members(store, path, data, 0), paths.MAX_FILES))
    rest = _Text(path, [], f"all but the first {paths.MAX_FILES:,} files in it")
    return [*texts, rest] if len(texts) == paths.MAX_FILES else texts


def _with_members(store: AgentFS, path: str, data: bytes, depth: int) -> Iterator[_Text]:
    try:
        yield _text(store, path, data)
        if paths.is_archive(path) and depth == paths.MAX_DEPTH:
            raise UserError("the files inside it, which are too deep in archives")
        for name, member in formats.members(path, data).items() if paths.is_archive(path) else []:
            content = paths.content_of(name, member.read)
            yield from _with_members(store, f"{path}/{name}", content, depth + 1)
    except UserError as error:
        yield _Text(path, [], str(error).rstrip("."))


def _text(store: AgentFS, path: str, data: bytes) -> _Text:
    """A scan is searched only if it has been parsed, since reading one takes seconds."""
    kind, quick = formats.identify(path, data)[0], list[str | None]([None])
    if plain_text := formats.FORMATS.get(kind, formats.TEXT).plain_text:
        with damage_reported():
            quick = plain_text(data)
    if None in quick:
        key = cache.key_of(*file_reader.content_key("whole", path, digest(data)))
        if known := cache.get(store, key):
            return _Text(path, file_reader.document_from(known[0]).pages)
        if kind not in ("pdf", "image"):
            cache.put(store, key, asdict(document := formats.read(path, data)))
            return _Text(path, document.pages)
    scans = [str(number) for number, text in enumerate(quick, 1) if text is None]
    pages = [Page(f"Page {number}", text or "") for number, text in enumerate(quick, 1)]
    gap = f"page {some(scans)}: a scan or picture; parse it first" if scans else ""
    return _Text(path, pages, gap)


def _hits(
    texts: list[_Text], pattern: str, most: int = textfiles.MAX_MATCHES
) -> list[tuple[str, str]]:
    find, hits = re.compile(pattern).search, []
    for path, pages, _ in texts:
        for place, page in enumerate(pages, 1):
            is_numbered = page.label.startswith(("Page", "Part"))
            where = f"page {place}" if is_numbered else f"page {place}, {page.label}"
            for hit in textfiles.matches(find, page.text.splitlines()):
                hits.append((path, f"{path} ({where}):{hit}"))
                if len(hits) > most:
                    return hits
    return hits
