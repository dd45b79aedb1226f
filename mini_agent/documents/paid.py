"""What LlamaCloud or a model has already read, kept so that nothing is paid for twice."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from mini_agent.documents import cloud
from mini_agent.documents.citations import Answer
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.readers.document import Document, Page, page_ranges
from mini_agent.workspace.agentfs import digest

if TYPE_CHECKING:
    from v02_structured import Agent

PREFIX = "llamacloud:1:"  # with the format's version
MISSING = "it did not come back"


async def _key(data: bytes, question: str) -> str:
    return f"{PREFIX}{await asyncio.to_thread(digest, data)}:{digest(question.encode())}"


async def kept(
    agent: Agent, tool: Any, data: bytes, who: str, ask: Callable[[], Awaitable[Answer]]
) -> Answer:
    question = who + tool.tool_name() + tool.model_dump_json(exclude={"path", "save_as"})
    if (known := agent.workspace.store.get(key := await _key(data, question))) is None:
        answer = await ask()
        agent.workspace.store.put(key, known := [answer, answer.cells])
    return Answer(*known)


class Pages:
    """The pages of one file. `options` is for a job on those still missing, or None if none is."""

    def __init__(self, agent: Agent, key: str, wanted: list[int], count: int) -> None:
        self.store, self.key = agent.workspace.store, key
        self.known = {int(number): page for number, page in self.store.get(key, {}).items()}
        if count and wanted and min(wanted) > count:
            raise UserError(f"There are only {count} page(s).")
        self.count, self.wanted = count, [n for n in wanted if n <= count] or range(1, count + 1)
        # A page that failed is tried again only if it is asked for by number.
        done = {n for n, page in self.known.items() if "text" in page or not wanted}
        self.missing = [number for number in self.wanted if number not in done]
        self.options: dict[str, Any] | None = None
        if self.missing or not self.known:
            ranges = {"page_ranges": {"target_pages": ",".join(page_ranges(self.missing))}}
            self.options = cloud.PARSE_OPTIONS | (ranges if len(self.missing) < count else {})

    @classmethod
    async def of(cls, agent: Agent, data: bytes, wanted: list[int]) -> Self:
        key, count = await _key(data, "parse"), 0
        if data.startswith(b"%PDF-"):  # anything else, or a PDF that we cannot open, goes whole
            with suppress(UserError):
                count = await isolated(_count_pages, data, seconds=30)
        return cls(agent, key, wanted, count)

    def add(self, pages: list[Any]) -> None:
        """A job counts as complete even when some of its pages failed."""
        self.known |= {number: {"error": MISSING} for number in self.missing}
        for page in pages:
            result = {"text": page.markdown} if page.success else {"error": page.error}
            self.known[page.page_number] = result
        self.store.put(self.key, self.known)

    def document(self) -> Document:
        """Every page, with a note for each that is wanted and has no text."""
        numbers = range(1, max([self.count, *self.known]) + 1)
        pages = {n: self.known.get(n, {"error": MISSING}) for n in numbers}
        notes = [
            f"Page {number} was not read by LlamaCloud: {pages[number]['error']}"
            for number in self.wanted or numbers
            if "error" in pages[number]
        ]
        texts = {n: page.get("text", "[Not read.]") for n, page in pages.items()}
        return Document([Page(f"Page {n}", text) for n, text in texts.items()], notes)


def _count_pages(data: bytes) -> int:
    import pypdfium2

    return len(pypdfium2.PdfDocument(data))
