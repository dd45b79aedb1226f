"""The tools that make a document ready to send: a clean copy, and a PDF's numbered pages."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from mini_agent.documents import batches, formats, paths
from mini_agent.errors import UserError
from mini_agent.pages import conversion
from mini_agent.processes import isolated
from mini_agent.protocols import Source, ToolResult
from v02_structured import Agent, Tool

SECONDS = 300


class CleanCopy(Tool):
    """Copy a Word file or deck without comments, revisions or properties. Tracked changes are
    accepted; hidden text, hidden slides and speaker notes go. It lists the link targets that
    remain. To redact, then call edit_document on the copy with "replace all" for each name, each
    form of it (surname, capitals) and each address, and read what it says still stands. Replacing
    an address with words removes its link."""

    path: str
    save_as: str

    async def run(self, agent: Agent) -> str:
        _spare(agent, [self.path], self.save_as)
        batches.check_kind(self.path, self.save_as)
        original = await paths.fetch(agent.workspace, self.path)
        data, notes = await _work("editing.text.clean_copy:of", self.path, original)
        said = await batches.save(agent.workspace, {self.save_as: data})
        return ToolResult("\n".join([said, *notes]), [Source("copied", [self.save_as, self.path])])


class EditPdf(Tool):
    """Turn, number, stamp and bookmark the pages of a PDF. `path` may be a list of PDFs, Office
    files and pictures, which are joined in that order, with a bookmark for each. Call it first
    with only `path`: that writes nothing, and gives the number of pages, the page where each file
    starts, and the pages whose text is sideways (for a scan, use view). Pages count from 1, through
    the whole. `turn`: degrees clockwise by page, as {3: 90}. `footer`: a line at the foot of every
    page, as "{page} / {pages}". `stamp`: a red line at the top of every page. `bookmarks`: pages
    by title, as {"Agenda": 1}, in place of the present ones."""

    path: str | list[str]
    save_as: str | None = None
    turn: dict[int, Literal[90, 180, 270, -90]] | None = None
    footer: str | None = None
    stamp: str | None = None
    bookmarks: dict[str, int] | None = None

    async def run(self, agent: Agent) -> str:
        self.check()
        wanted = [self.path] if isinstance(self.path, str) else self.path
        inputs = await batches.gather(agent.workspace, wanted, but=self.save_as or ".")
        files, (_, *notes) = await conversion.convert(inputs, "whole.pdf", None)
        data, sources = files["whole.pdf"], []
        if self.save_as:
            _spare(agent, inputs, self.save_as)
            changes = self.turn or {}, self.footer or "", self.stamp or "", self.bookmarks
            data, said = await _work("pages.pdf_edit:edited", data, *changes)
            notes += said
        notes[:0] = await _work("pages.pdf_edit:described", data)
        if self.save_as:
            notes.insert(0, await batches.save(agent.workspace, {self.save_as: data}))
            sources = [Source("copied", [self.save_as, *inputs])]
        return ToolResult("\n".join(notes), sources)

    def check(self) -> None:
        is_change = self.turn or self.footer or self.stamp or self.bookmarks is not None
        if (is_change or self.save_as) and not (self.save_as or "").lower().endswith(".pdf"):
            raise UserError("Give `save_as`, a name that ends in .pdf.")
        for text in (self.footer or "", self.stamp or ""):
            if re.search(r"\{\w*\}|\{\{|\n", re.sub(r"(?<!\{)\{pages?\}", "", text)):
                raise UserError("A footer or stamp is one line, and fills in {page} and {pages}.")


async def _work(function: str, *arguments: object) -> Any:
    """Only the worker imports the function, with its large libraries."""
    return await isolated(formats.call, function, *arguments, seconds=SECONDS)


def _spare(agent: Agent, originals: Iterable[str], save_as: str) -> None:
    check = agent.workspace.check
    if check(save_as).casefold() in (check(name).casefold() for name in originals):
        raise UserError(f"That would replace the original, {save_as}. Give another `save_as`.")


TOOLS = (CleanCopy, EditPdf)
