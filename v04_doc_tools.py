"""v04: real work is not plain text, and models miscopy and miscalculate numbers.

`parse`, `extract` and `classify` read documents, through LlamaCloud or on this computer.
`query` runs SQL over their tables, and the writers take a query in place of rows, so a
figure goes from source to report without passing through the model.

Try it: mini-agent demo --lang en
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import Field

import v02_structured as v02
import v03_fs_sandbox as v03
from mini_agent import terminal
from mini_agent.documents import (
    batch,
    citations,
    cloud,
    drafts,
    locally,
    overview,
    paid,
    querying,
    reading,
    searching,
    writing,
)
from mini_agent.documents.paths import fetch
from mini_agent.documents.writing import PLACEHOLDER
from mini_agent.protocols import ToolResult
from mini_agent.readers.document import Document
from mini_agent.settings import Settings
from mini_agent.tables.sources import Purpose
from mini_agent.tables.sql import Result
from mini_agent.writers import literal
from mini_agent.writers.content import Cell, CellEdit, Sheet, Slide, Table
from v02_structured import Agent, Event, Input, Tool, start

INSTRUCTIONS = """\
Never work out or retype a figure: let SQL do it. A writer's `sql` runs over its `paths` and
becomes the rows, and {{SELECT ...}} in any text, also of write_file and finish, becomes that value.
Format money with SQL's text(value, '#,##0.00').
An empty cell is not zero: when data is missing, look for it, then ask; never invent it.
Parse each file that you write to check it. Finish with your sources and what is still open.
User: What do the costs in c.xlsx come to?
{"thought": "SQL will add them.", "action": {"tool": "query", "paths": ["c.xlsx"], \
"sql": "SELECT sum(cost) FROM c"}}
User: What is the size of the desk in d.csv?
{"thought": "To look in a table or a PDF, I parse it.", "action": {"tool": "parse", \
"path": "d.csv", "pages": null}}"""

TIER = "cost_effective"  # LlamaCloud's balance of price and quality
T = TypeVar("T", bound=Table)


class Reader(Tool):
    """What the readers share: the choice between LlamaCloud and this computer."""

    path: str

    async def in_cloud(self, agent: Agent, data: bytes) -> str:
        raise NotImplementedError

    async def locally(self, agent: Agent, data: bytes) -> str:
        raise NotImplementedError

    async def read(self, agent: Agent, data: bytes) -> str:
        text, note = await cloud.or_else(agent, self.path, data, lambda: self.in_cloud(agent, data))
        return text or citations.noted(note, await self.locally(agent, data))

    async def run(self, agent: Agent) -> str:
        if batch.is_wanted(agent, self):  # a pattern: `read` each file, and make a table
            return await batch.tabulate(agent, self)
        text = await self.read(agent, await fetch(agent.workspace, self.path))
        return ToolResult(text, sources=[self.path])


class Parse(Reader):
    """Read a spreadsheet, PDF, Word file, deck, web page, mail, zip or scan as Markdown. pages:
    "1,4-6". A file inside a mail or zip is "mail.eml/invoice.pdf"."""

    pages: str | None = None

    async def in_cloud(self, agent: Agent, data: bytes) -> str:
        wanted = reading.page_numbers(self.pages)
        return reading.present(await parse_in_cloud(agent, self.path, data, wanted), wanted)

    async def locally(self, agent: Agent, data: bytes) -> str:
        wanted, store = reading.page_numbers(self.pages), agent.workspace.store
        return reading.present(await reading.read(self.path, data, wanted, store), wanted)


async def parse_in_cloud(agent: Agent, path: str, data: bytes, wanted: list[int]) -> Document:
    pages = await paid.Pages.of(agent, data, wanted)  # each page is paid for once
    if pages.options:
        async with cloud.upload(agent, path, data, "parse") as remote:
            api = remote.client.parsing
            job = await remote.run(api, file_id=remote.file_id, tier=TIER, **pages.options)
            result = await api.get(job, expand=["markdown"])
            pages.add(result.markdown.pages)
    return pages.document()


class Extract(Reader):
    """Get values from a document, each with its page and a quotation. A field is "name" or
    "name: description". For many files, `path` is a pattern and `save_as` a CSV to query."""

    fields: list[str] = Field(min_length=1)
    save_as: str | None = None

    @paid.once
    async def in_cloud(self, agent: Agent, data: bytes) -> str:
        fields = citations.named(self.fields)
        properties = {name: {"type": "string", "description": fields[name]} for name in fields}
        configuration = {
            "data_schema": {"type": "object", "properties": properties},
            "tier": TIER,
            "cite_sources": True,
            "confidence_scores": True,
            "disable_cache": True,
        }
        async with cloud.upload(agent, self.path, data, "extract") as remote:
            api = remote.client.extract
            job = await remote.run(api, file_input=remote.file_id, configuration=configuration)
            result = await api.get(job, expand=["extract_metadata"])
            return citations.report([citations.from_cloud(name, result) for name in fields], None)

    async def locally(self, agent: Agent, data: bytes) -> str:
        return await locally.extract(agent, self.path, data, citations.named(self.fields))


class Classify(Reader):
    """Say which category a document is in. A category is "name" or "name: description". Many
    files: as in extract."""

    categories: list[str] = Field(min_length=1)
    save_as: str | None = None

    @paid.once
    async def in_cloud(self, agent: Agent, data: bytes) -> str:
        categories = citations.named(self.categories).items()
        rules = [{"type": name, "description": f"The kind: {text}"} for name, text in categories]
        configuration = {"rules": rules, **cloud.CLASSIFY_OPTIONS}
        async with cloud.upload(agent, self.path, data, "classify") as remote:
            api = remote.client.classify
            job = await remote.run(api, file_input=remote.file_id, configuration=configuration)
            return citations.verdict_from_cloud((await api.get(job)).result)

    async def locally(self, agent: Agent, data: bytes) -> str:
        return await locally.classify(agent, self.path, data, citations.named(self.categories))


class Query(Tool):
    """Run one SQLite SELECT over the tables in spreadsheets, CSV, PDF, Word, decks or web pages.
    `paths` takes patterns. sales.csv is the table "sales", a sheet is "STEM_SHEET", and a second
    table "STEM_2". Every result lists the tables and columns. Dates are ISO text, and rowid is the
    row's number. Extras: all_files, median, stddev, REGEXP, regexp_replace, regexp_extract,
    similarity(a, b) from 0 to 1, and "TABLE__cells", the raw grid. `save_as`: a CSV to write."""

    paths: list[str]
    sql: str
    save_as: str | None = None

    async def run(self, agent: Agent) -> str:
        result = await run_query(agent, self.paths, self.sql, "copy" if self.save_as else "look")
        text = f"{reading.preview(result.rows)}\n\n{result.about}"
        if not self.save_as:
            return text
        saved = await writing.as_csv(agent.workspace, self.save_as, result.rows)
        return ToolResult(f"{text}\n{saved}", [drafts.typed({"path": self.save_as})])


async def run_query(
    agent: Agent, paths: list[str] | None, sql: str, purpose: Purpose = "look"
) -> Result:
    """It is refused if the result, put to that purpose, depends on what a file leaves open."""
    return await querying.run(agent, paths or [], sql, partial(parse_in_cloud, agent), purpose)


class Grep(v03.Grep):
    """Search text files and documents for a regular expression, under `path` if it is given."""

    async def run(self, agent: Agent) -> str:
        return await searching.grep(agent.workspace, self.pattern, self.path or ".")


async def fill_in(
    agent: Agent, paths: list[str] | None, text: str, protect: Callable[[str], str] = str
) -> str:
    parts = PLACEHOLDER.split(text)  # some text, a query, more text, and so on
    for place in range(1, len(parts), 2):
        result = await run_query(agent, paths, parts[place])
        parts[place] = protect(writing.in_words(result.rows, parts[place]))
    return "".join(parts)


class Finish(v02.Finish):
    """End the task with your answer to the user."""

    paths: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        return await fill_in(agent, self.paths, self.answer) if self.paths else self.answer


class WriteFile(v03.WriteFile):
    """Create or replace a text file."""

    paths: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        protect, text = writing.protector(self.path), self.content
        text = await fill_in(agent, self.paths, text, protect) if self.paths else text
        said = await v03.WriteFile(path=self.path, content=text).run(agent)
        return ToolResult(said, [drafts.typed(self.model_dump())])


class Writer(Tool):
    """What the Office writers share: turning queries into figures, and saving the result."""

    path: str
    paths: list[str] | None = None

    async def fill_text(self, agent: Agent, text: str, protect: Callable[[str], str] = str) -> str:
        return await fill_in(agent, self.paths, text, protect)

    async def fill(self, agent: Agent, table: T, purpose: Purpose = "copy") -> T:
        """A copy of a sheet or slide with every query replaced by its result."""
        filled = await writing.with_texts(table, lambda text: self.fill_text(agent, text))
        if not table.sql:
            return filled
        purpose = "reckon" if table.total or table.chart else purpose
        result = await run_query(agent, self.paths, table.sql, purpose)
        return await writing.with_result(filled, result)

    async def save(self, agent: Agent, kind: str, *content: object) -> str:
        text = await writing.create(agent.workspace, self.path, kind, *content)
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
        cells, rows = await writing.in_cells(given, partial(self.fill_text, agent))
        if self.sql:
            rows = rows + ((await self.fill(agent, Table(sql=self.sql), "reckon")).rows or [])[1:]
        return self.sheet, cells, rows

    async def run(self, agent: Agent) -> str:
        text = await writing.edit(agent.workspace, self.path, "xlsx", *await self.changes(agent))
        return ToolResult(text, [drafts.edited(self.path, self.model_dump())])


async def start_with_a_view(agent: Agent, event: Input) -> Event:
    """A model that cannot see the folder invents file names. So each task comes with a view."""
    return await start(agent, Input(await overview.added_to(agent, event.task)))


def build(settings: Settings) -> Agent:
    cloud.check_settings(settings)
    agent = v03.build(settings)
    wider: dict[type[Tool], type[Tool]]
    wider = {v03.Grep: Grep, v03.WriteFile: WriteFile, v02.Finish: Finish}
    agent.tools = [wider.get(tool, tool) for tool in agent.tools]
    agent.tools += [Parse, Extract, Classify, Query, WriteXlsx, WritePptx, WriteDocx, EditXlsx]
    agent.instructions.append(INSTRUCTIONS)
    agent.steps[Input] = start_with_a_view
    if not settings.user:
        agent.wrap(Input, v03.pull_first)  # as in v03, and before the view is made
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
