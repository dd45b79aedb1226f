"""v04: real work is not plain text, and models miscopy and miscalculate numbers.

`parse` turns a document into Markdown. `query` runs SQL over spreadsheets, and the writers
take a query in place of rows, so a figure goes from source to report without passing
through the model.

Try it: mini-agent demo --lang en
"""

import re
from typing import TypeVar

import v03_fs_sandbox as v03
from mini_agent import documents, terminal
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.settings import Settings
from mini_agent.tables.sql import Result
from mini_agent.writers.content import Sheet, Slide, Table
from v02_structured import Agent, Tool

INSTRUCTIONS = """\
Never work out or retype a figure: let SQL do it. A writer's `sql` runs over its `paths` and
becomes the rows, and {{SELECT ...}} in a title, bullet, note or paragraph becomes that value.
An empty cell is not zero: when data is missing, look for it, then ask; never invent it.
Parse each file that you write to check it. Finish with your sources and what is still open."""

PLACEHOLDER = re.compile(r"\{\{\s*((?:SELECT|WITH)\b.*?)\}\}", re.IGNORECASE | re.DOTALL)
T = TypeVar("T", bound=Table)


class Parse(Tool):
    """Read a spreadsheet, PDF, Word file, deck, web page or scan as Markdown. pages: "1,4-6"."""

    path: str
    pages: str | None = None

    async def run(self, agent: Agent) -> str:
        wanted = documents.page_numbers(self.pages)
        document = await documents.read(self.path, agent.workspace.read(self.path), wanted)
        return documents.present(document, wanted)


class Query(Tool):
    """Run one SQLite SELECT over spreadsheets and CSV files. sales.csv is the table "sales", and
    a sheet is "STEM_SHEET". Numbers are REAL, dates are ISO text, rowid is the row's number in
    its sheet. Every result lists the tables and columns, so start with SELECT 1."""

    paths: list[str]
    sql: str

    async def run(self, agent: Agent) -> str:
        result = await run_query(agent, self.paths, self.sql)
        return f"{documents.preview(result.rows)}\n\n{result.about}"


async def run_query(agent: Agent, paths: list[str] | None, sql: str) -> Result:
    if not paths:
        raise UserError("A query needs `paths`: the files that hold its tables.")
    files = {agent.workspace.check(path): agent.workspace.read(path) for path in paths}
    return await documents.query(files, sql)


class Writer(Tool):
    """What the writers share: turning queries into figures, and saving the result."""

    path: str
    paths: list[str] | None = None

    async def fill_text(self, agent: Agent, text: str) -> str:
        for placeholder in list(PLACEHOLDER.finditer(text)):
            rows = (await run_query(agent, self.paths, placeholder[1])).rows[1:]
            if len(rows) != 1 or len(rows[0]) != 1 or rows[0][0] is None:
                raise UserError(f"{placeholder[0]} must give one value, not {str(rows)[:200]}.")
            text = text.replace(placeholder[0], documents.in_prose(rows[0][0]))
        return text

    async def fill(self, agent: Agent, table: T) -> T:
        """A copy of a sheet or slide with every query replaced by its result."""
        content = table.model_dump(exclude_none=True)
        if table.sql and table.rows:
            raise UserError("Give either sql or rows, not both.")
        if table.sql:
            content["rows"] = (await run_query(agent, self.paths, table.sql)).rows
            if len(content["rows"]) == 1:
                raise UserError(f"This query gives no rows: {table.sql}")
        for name in content.keys() & {"title", "note"}:
            content[name] = await self.fill_text(agent, content[name])
        if "bullets" in content:
            content["bullets"] = [await self.fill_text(agent, text) for text in content["bullets"]]
        return table.model_validate(content)

    async def save(self, agent: Agent, kind: str, *content: object) -> str:
        if not self.path.lower().endswith(f".{kind}"):
            raise UserError(f"The path must end in .{kind}, or the file will not open.")
        data = await isolated(f"mini_agent.writers.{kind}:write", *content, seconds=120)
        agent.workspace.write(self.path, data)
        return f"Wrote {self.path}."


class WriteXlsx(Writer):
    """Create a workbook. Each sheet has `sql` or `rows` (header first). `formats`: an Excel
    number format for each column, such as "0.0%". `total`: the label of an added row of sums.
    `chart` draws the columns against the first. The header is row 1, or row 2 under a title."""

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
        return await self.save(agent, "docx", await self.fill_text(agent, self.markdown), tables)


def build(settings: Settings) -> Agent:
    agent = v03.build(settings)
    agent.tools += [Parse, Query, WriteXlsx, WritePptx, WriteDocx]
    agent.instructions.append(INSTRUCTIONS)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
