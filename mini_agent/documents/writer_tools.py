"""The tools that write Excel, PowerPoint and Word files. They take a query in place of rows."""

import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from mini_agent.documents import drafts, file_writer
from mini_agent.documents.documents import Documents
from mini_agent.errors import UserError
from mini_agent.protocols import ToolResult
from mini_agent.tables.sources import Purpose
from mini_agent.writers import literal
from mini_agent.writers.content import Cell, CellEdit, Sheet, Slide, Table
from v02_structured import Agent, Tool
from v04_doc_tools import fill_in

T = TypeVar("T", bound=Table)


class Writer(Tool):
    """What the Office writers share: turning queries into figures, and saving the result."""

    path: str
    paths: list[str] | None = None

    async def fill_text(self, agent: Agent, text: str, protect: Callable[[str], str] = str) -> str:
        return await fill_in(agent, self.paths, text, protect)

    async def fill(self, agent: Agent, table: T, purpose: Purpose = "copy") -> T:
        """A copy of a sheet or slide with every query replaced by its result."""
        filled = await file_writer.with_texts(table, lambda text: self.fill_text(agent, text))
        if not table.sql:
            return filled
        purpose = "reckon" if table.total or table.chart else purpose
        result = await Documents(agent).query(self.paths or [], table.sql, purpose)
        return await file_writer.with_result(filled, result)

    def refuse_idle_paths(self) -> None:
        """A model may take `paths` for more files to edit. Only a query reads them."""
        has_query = re.search(r"(?i)select\b", self.model_dump_json(exclude={"paths"}))
        if not has_query and set(self.paths or []) - {self.path}:
            raise UserError(
                "Nothing was changed. `paths` names the files that a query reads, and this call "
                "has no query. Only `path` is edited: make one call for each file."
            )

    async def save(self, agent: Agent, kind: str, *content: object) -> str:
        text = await file_writer.create(agent.workspace, self.path, kind, *content)
        return ToolResult(text, [drafts.typed(self.model_dump())])


class WriteXlsx(Writer):
    """Create a workbook. Each sheet has `sql` or `rows` (header first). `formats`: an Excel
    number format for each column, such as "0.0%". `total`: the label of an added row of sums.
    `chart` draws columns against the first. `sum` and `plot` name the columns for those two.
    The header is row 1, or row 2 under a title."""

    sheets: list[Sheet]

    async def run(self, agent: Agent) -> str:
        sheets = [await self.fill(agent, sheet) for sheet in self.sheets]
        return await self.save(agent, "xlsx", sheets)


class WritePptx(Writer):
    """Create a deck. A slide has bullets, a table or a chart (as in write_xlsx); one with only
    a title and a note is a title slide."""

    slides: list[Slide]

    async def run(self, agent: Agent) -> str:
        slides = [await self.fill(agent, slide) for slide in self.slides]
        return await self.save(agent, "pptx", slides)


class WriteDocx(Writer):
    """Create a Word file from Markdown. The paragraph [table 1] becomes the first of `tables`."""

    markdown: str
    tables: list[Table] | None = None

    async def run(self, agent: Agent) -> str:
        tables = [await self.fill(agent, table) for table in self.tables or []]
        markdown = await self.fill_text(agent, self.markdown, literal.protected)
        return await self.save(agent, "docx", markdown, tables)


class EditXlsx(Writer):
    """Change an existing workbook and keep the rest of it: set `cells`, and add rows at the
    bottom, from `append` or from the result of `sql`."""

    sheet: str | None = None
    cells: list[CellEdit] | None = None
    append: list[list[Cell]] | None = None
    sql: str | None = None

    async def changes(self, agent: Agent) -> tuple[object, ...]:
        given = [self.cells or [], self.append or []]
        cells, rows = await file_writer.in_cells(given, partial(self.fill_text, agent))
        if self.sql:
            rows = rows + ((await self.fill(agent, Table(sql=self.sql), "reckon")).rows or [])[1:]
        return self.sheet, cells, rows

    async def run(self, agent: Agent) -> str:
        self.refuse_idle_paths()
        text = await file_writer.edit(
            agent.workspace, self.path, "xlsx", *await self.changes(agent)
        )
        return ToolResult(text, [drafts.edited(self.path, self.model_dump())])


TOOLS = (WriteXlsx, WritePptx, WriteDocx, EditXlsx)
