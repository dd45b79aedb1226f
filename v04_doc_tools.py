# /// script
# requires-python = ">=3.11"
# dependencies = ["llama-cloud>=2.19", "openai>=3.76", "pydantic>=2.12", "rich>=14"]
# ///
"""v04: real work is not plain text, and models miscopy and miscalculate numbers.

`parse`, `extract` and `classify` read documents through LlamaCloud. `query` runs SQL over their
tables, and {{SELECT ...}} in a text becomes that query's value. So a figure goes from the source
to the report without passing through the model.

Try it: python v04_doc_tools.py "What did we sell in all? Put it in report.md"
With no keys: mini-agent model --stand-ins
"""

import asyncio
import csv
import datetime
import html
import io
import json
import os
import re
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pydantic import Field

import v02_structured as v02
import v03_fs_sandbox as v03
from v02_structured import Agent, Event, Input, Refusal, Tool

TIER = "cost_effective"  # LlamaCloud's balance of price and quality
SECONDS = 300  # for one of its jobs. Left alone, the SDK would wait for two hours
FOR_THE_CLOUD = (".pdf", ".png", ".jpg", ".jpeg", ".docx", ".pptx")
PLACEHOLDER = re.compile(r"\{\{\s*((?:SELECT|WITH)\b.*?)\}\}", re.IGNORECASE | re.DOTALL)

INSTRUCTIONS = """\
Never work out or retype a figure: let SQL do it. In write_file and finish, {{SELECT ...}} runs
over their `paths` and becomes that value.
An empty cell is not zero: when data is missing, look for it, then ask; never invent it.
Parse each file that you write to check it. Finish with your sources and what is still open.
User: What do the costs in c.csv come to?
{"thought": "SQL will add them.", "action": {"tool": "query", "paths": ["c.csv"], \
"sql": "SELECT sum(cost) FROM c"}}
User: What is the size of the desk in d.csv?
{"thought": "To look in a table or a PDF, I parse it.", "action": {"tool": "parse", \
"path": "d.csv", "pages": null}}"""


# 1. The tools


class Parse(Tool):
    """Read a document as Markdown. pages: "1,4-6"."""

    path: str
    pages: str | None = None

    async def run(self, agent: Agent) -> str:
        return await documents_of(agent).parse(self)


class Extract(Tool):
    """Get values from a document, each with its page and a quotation. A field is "name" or
    "name: description"."""

    path: str
    fields: list[str] = Field(min_length=1)
    save_as: str | None = None

    async def run(self, agent: Agent) -> str:
        return await documents_of(agent).extract(self)


class Classify(Tool):
    """Say which category a document is in. A category is "name" or "name: description"."""

    path: str
    categories: list[str] = Field(min_length=1)
    save_as: str | None = None

    async def run(self, agent: Agent) -> str:
        return await documents_of(agent).classify(self)


class Query(Tool):
    """Run one SQLite SELECT over the tables in the files at `paths`. sales.csv is the table
    "sales", and a file's second table is "STEM_2". Every result lists the tables and columns."""

    paths: list[str]
    sql: str
    save_as: str | None = None

    async def run(self, agent: Agent) -> str:
        return await documents_of(agent).show_query(self)


class Grep(v03.Grep):
    """Search files for a regular expression, under `path` if it is given."""

    async def run(self, agent: Agent) -> str:
        return await documents_of(agent).grep(self)


class WriteFile(v03.WriteFile):
    """Create or replace a text file."""

    paths: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        text, protect = self.content, documents_of(agent).protector(self.path)
        if self.paths:
            text = await fill_in(agent, self.paths, text, protect)
        return await v03.sandbox_of(agent).write_text(self.path, text)


class Finish(v02.Finish):
    """End the task with your answer to the user."""

    paths: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        return await fill_in(agent, self.paths, self.answer) if self.paths else self.answer


async def fill_in(
    agent: Agent, paths: list[str] | None, text: str, protect: Callable[[str], str] = str
) -> str:
    """Here a figure reaches a report. The model wrote the query, and never sees the number."""
    parts = PLACEHOLDER.split(text)  # some text, a query, more text, and so on
    for place in range(1, len(parts), 2):
        result = await run_query(agent, paths, parts[place])
        parts[place] = protect(documents_of(agent).in_words(result.rows, parts[place]))
    return "".join(parts)


async def run_query(agent: Agent, paths: list[str] | None, sql: str) -> "Result":
    return await documents_of(agent).query(paths or [], sql)


def documents_of(agent: Agent) -> "Documents":
    documents: Documents = agent.settings.make_documents(agent)
    return documents


# 2. Reading, through LlamaCloud

parsed: dict[str, list[str]] = {}  # each page's Markdown, by the file's digest: it is paid for once


class Documents:
    """The work of the tools. The package's has methods of the same names."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.sandbox = agent, v03.sandbox_of(agent)

    async def in_cloud(self, path: str, purpose: str, ask: Callable[[Any, str], Any]) -> Any:
        """Upload the file, ask about it, and delete it there whatever happens."""
        from llama_cloud import LlamaCloud  # here, since importing it takes a second

        data = self.sandbox.read(path)
        if not path.lower().endswith(FOR_THE_CLOUD):
            raise Refusal(f"{path} is not read here. Save it as CSV or PDF, or use mini-agent.")
        if not os.getenv("LLAMA_CLOUD_API_KEY"):
            raise Refusal("This needs LLAMA_CLOUD_API_KEY. mini-agent reads files with no key.")
        self.agent.notify(f"Sending {path} to LlamaCloud.")

        def work() -> Any:
            # This client raises when a job fails. The async one hands it back as if all were well.
            with LlamaCloud() as cloud:
                file = cloud.files.create(file=(PurePosixPath(path).name, data), purpose=purpose)
                try:
                    return ask(cloud, file.id)
                finally:
                    cloud.files.delete(file.id)

        return await asyncio.to_thread(work)

    async def pages(self, path: str) -> list[str]:
        def ask(cloud: Any, file_id: str) -> Any:
            return cloud.parsing.parse(
                file_id=file_id,
                tier=TIER,
                version="latest",
                expand=["markdown"],
                output_options={"markdown": {"tables": {"output_tables_as_markdown": True}}},
                disable_cache=True,  # or the service keeps the text for two days
                timeout=SECONDS,
            )

        data = self.sandbox.read(path)
        if path.lower().endswith((".csv", ".md", ".txt", ".html", ".json")):
            return [v03.as_text(data)]
        if (key := v03.digest(data)) not in parsed:
            pages = (await self.in_cloud(path, "parse", ask)).markdown.pages
            if failed := [page.page_number for page in pages if not page.success]:
                raise Refusal(f"LlamaCloud could not read page {failed[0]} of {path}.")
            parsed[key] = [page.markdown for page in pages]
        return parsed[key]

    async def parse(self, tool: Parse) -> str:
        pages = list(enumerate(await self.pages(tool.path), 1))
        if spans := re.findall(r"(\d+)(?:-(\d+))?", tool.pages or ""):
            wanted = {n for a, b in spans for n, _ in pages if int(a) <= n <= int(b or a)}
            pages = [(number, text) for number, text in pages if number in wanted]
        return "\n\n".join(f"## Page {number}\n\n{text}" for number, text in pages) or "No pages."

    async def extract(self, tool: Extract) -> str:
        refuse_saving(tool.save_as)
        fields = {
            name: {"type": "string", "description": text} for name, text in named(tool.fields)
        }
        schema = {"type": "object", "properties": fields}
        options = {"data_schema": schema, "tier": TIER, "cite_sources": True, "disable_cache": True}

        def ask(cloud: Any, file_id: str) -> Any:
            job = cloud.extract.run(
                file_input=file_id, configuration=options, polling_timeout=SECONDS
            )
            return cloud.extract.get(job.id, expand=["extract_metadata"])  # pages and quotations

        job = await self.in_cloud(tool.path, "extract", ask)
        found = job.model_dump(include={"extract_result", "extract_metadata"}, exclude_none=True)
        return json.dumps(found, ensure_ascii=False)

    async def classify(self, tool: Classify) -> str:
        refuse_saving(tool.save_as)
        kinds = named(tool.categories)
        rules = [{"type": name, "description": f"The kind: {text}"} for name, text in kinds]

        def ask(cloud: Any, file_id: str) -> Any:
            return cloud.classify.run(
                file_input=file_id, configuration={"rules": rules}, polling_timeout=SECONDS
            )

        result = (await self.in_cloud(tool.path, "classify", ask)).result
        return f"{result.type or 'None of these'}: {result.reasoning}"

    async def grep(self, tool: Grep) -> str:
        return await self.sandbox.grep(tool.pattern, tool.path or ".")  # text files only

    async def query(self, paths: list[str], sql: str) -> "Result":
        tables: dict[str, Rows] = {}
        for path in dict.fromkeys(paths):
            pages, stem = await self.pages(path), PurePosixPath(path).stem
            found = (
                [csv_rows(pages[0])] if path.lower().endswith(".csv") else markdown_tables(pages)
            )
            for number, rows in enumerate(found, 1):
                if (name := stem if number == 1 else f"{stem}_{number}") in tables:
                    raise Refusal(f'Two tables are called "{name}". mini-agent tells them apart.')
                tables[name] = rows
        return run_sql(tables, sql)

    async def show_query(self, tool: Query) -> str:
        refuse_saving(tool.save_as)
        result = await self.query(tool.paths, tool.sql)
        lines = [" | ".join(map(shown, row)) for row in result.rows]
        return "\n".join([*lines, "", result.about])

    def in_words(self, rows: list[list[Any]], sql: str) -> str:
        if len(rows) != 2 or len(rows[1]) != 1 or rows[1][0] is None:
            raise Refusal(f"{sql} must give one value, not {str(rows[1:])[:200]}.")
        return shown(rows[1][0])

    def protector(self, path: str) -> Callable[[str], str]:
        """A value is text from somebody's file. It must not become a tag, a column or a formula."""
        if path.lower().endswith(".csv"):
            return as_csv_field
        return html.escape if path.lower().endswith((".html", ".htm", ".xml", ".svg")) else str

    async def with_a_view(self, task: str) -> str:
        names = json.dumps(list(self.sandbox.sizes())[:30], ensure_ascii=False)
        return f"{task}\n\n[Today is {datetime.date.today()}. The first files (data): {names}]"


def named(items: list[str]) -> list[tuple[str, str]]:
    """ "total: with tax" is a name and its description."""
    pairs = (item.partition(":") for item in items)
    return [(name.strip(), text.strip() or name.strip()) for name, _, text in pairs]


def refuse_saving(save_as: str | None) -> None:
    if save_as:
        raise Refusal("Leave save_as out, and use write_file. Only mini-agent takes it.")


def shown(value: Any) -> str:
    if isinstance(value, float):  # or 100.1 - 100 would be 0.0999999999999943
        return f"{round(value, 9):.15g}"
    return "NULL" if value is None else str(value)


def as_csv_field(value: str) -> str:
    if value.startswith(("=", "+", "-", "@")) and not PRINTED.fullmatch(value):
        value = f"'{value}"
    return '"' + value.replace('"', '""') + '"' if re.search('[",\n]', value) else value


# 3. From text to tables

Rows = list[list[str]]
BLANK = {"", "-", "–", "—", "n/a"}
PLAIN = re.compile(r"(?!-?[1-9]\d{0,2}\.\d{3}$)-?(0|[1-9]\d{0,14})(\.\d+)?")  # 1.250 may be 1250
PRINTED = re.compile(r"([-(]?)([$€£¥]?) *((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)\)?")  # ($63,400)
LIKE_A_NUMBER = re.compile(r"\W*([A-Z]{3} )?\d[\d,.' ]*\D*")  # 63,400 or 12% or 1000 (est.)
UNSORTABLE_DATE = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}\b|\d{4}([/.]\d|-\d-|-\d\d-\d\b)")
TOTAL = re.compile(r"(?i)\b((sub)?totals?|sum|average|of which)\b|[合总小]\s*计|平均|其中")
CURRENCIES = {
    "USD",
    "EUR",
    "GBP",
    "CNY",
    "RMB",
    "JPY",
    "HKD",
    "CHF",
    "CAD",
    "AUD",
    "美元",
    "人民币",
}


def csv_rows(text: str) -> Rows:
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    if sum(";" in row[0] or "\t" in row[0] for row in rows if row) * 2 > len(rows):
        raise Refusal("This file's cells are not parted by commas. mini-agent reads such files.")
    return rows


def markdown_tables(pages: list[str]) -> list[Rows]:
    """A table that runs on to the next page is one table, or its sum would lack those rows."""
    tables: list[Rows] = []
    for page in pages:
        for place, block in enumerate(re.findall(r"(?m)(?:^\|.*\n?)+", page)):
            lines = [line for line in block.splitlines() if not re.fullmatch(r"[|:\s-]+", line)]
            rows = [re.split(r"(?<!\\)\|", line.replace("**", "").strip())[1:-1] for line in lines]
            goes_on = rows and tables and place == 0 and len(rows[0]) == len(tables[-1][0])
            if goes_on and rows[0] == tables[-1][0]:
                tables[-1] += rows[1:]
            elif goes_on and any(PRINTED.fullmatch(cell.strip()) for cell in rows[0]):
                tables[-1] += rows
            elif rows:
                tables.append(rows)
    return tables


def split_rows(rows: Rows) -> tuple[list[str], Rows, Rows]:
    """The header, the rows under it, and those rows that may be no data: titles and totals."""
    rows = [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]
    if not rows:
        raise Refusal("This file has no rows.")
    titles = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)  # one cell each
    header, body = rows[titles], rows[titles + 1 :]
    width = max((n for n, title in enumerate(header, 1) if title), default=0)
    if wide := [row for row in body if any(row[width:])]:  # as when 1,200 has no quotes
        raise Refusal(f"The row {wide[0]} has more cells than the header. Use mini-agent.")
    body = [(row + [""] * len(header))[: len(header)] for row in body]
    totals = [row for row in body if TOTAL.search(" ".join(row)) or row == header or not row[0]]
    for cells in zip(*body, strict=True):  # a total with no such word is still a sum of others
        numbers = [printed(cell) if PRINTED.fullmatch(cell) else 0 for cell in cells]
        totals += [body[place] for place in sums_among(numbers)]
    return header, body, rows[:titles] + totals


def sums_among(numbers: list[float]) -> list[int]:
    """Which are the sum of all above them, or of the next few, as Travel is of Train and Hotel."""
    totals, parents, above = [], [], 0.0
    for place, number in enumerate(numbers):
        if number and place > 2 and abs(number - above) < 0.005:
            totals.append(place)
        below = list(accumulate(numbers[place + 1 : place + 12]))[1:]
        if number >= 100 and any(abs(number - each) < 0.005 for each in below):
            parents.append(place)
        above += number
    is_outline = len(parents) * 12 >= len(numbers)  # in a long list, a few are so by chance
    return totals + parents if is_outline else totals


def printed(cell: str) -> float:
    if not (found := PRINTED.fullmatch(cell)):
        raise Refusal(f"{cell!r} is no number. Ask the user about it, or use mini-agent.")
    return float(found[3].replace(",", "")) * (-1 if found[1] else 1)


# 4. SQL that is right, or refused


class Result(NamedTuple):
    rows: list[list[Any]]  # the header first
    about: str  # the tables that were there to query


def load(db: sqlite3.Connection, name: str, rows: Rows, sql: str) -> dict[tuple[str, str], str]:
    """Make the table. Returns why each doubtful column may not be read, and what may be instead.

    To SQLite, "63,400" + "71,250" is 134, and a total is one more row to add. We could guess what
    is meant. But a guess can be wrong, so the query has to say it, by the name that it uses."""
    header, body, odd = split_rows(rows)
    columns: dict[str, list[Any]] = {}
    doubtful: dict[str, str] = {}  # by column
    doubts: dict[tuple[str, str], str] = {}
    mixed = ""
    for place, title in enumerate(header):
        title = title or f"column {place + 1}"
        cells = [None if row[place].lower() in BLANK else row[place] for row in body]
        records = [cell for cell, row in zip(cells, body, strict=True) if cell and row not in odd]
        if title in columns:
            raise Refusal(f'Two columns are called "{title}". mini-agent tells them apart.')
        columns[title] = cells
        if all(map(PLAIN.fullmatch, records)):
            columns[title] = [printed(c) if c and PRINTED.fullmatch(c) else None for c in cells]
        elif any(LIKE_A_NUMBER.fullmatch(cell) or UNSORTABLE_DATE.match(cell) for cell in records):
            doubtful[title] = doubt_about(title, records)
        if len(CURRENCIES.intersection(records)) > 1 and title.lower() not in sql.lower():
            mixed = f'"{name}" mixes currencies. Group or filter by "{title}".'
        if f"{title}__raw".lower() in sql.lower():
            columns[f"{title}__raw"] = cells
        if f"{title}__decimal_point".lower() in sql.lower():
            if len({found[2] for c in records if (found := PRINTED.fullmatch(c))} - {""}) > 1:
                raise Refusal(f'"{title}" mixes currencies. mini-agent can keep them apart.')
            columns[f"{title}__decimal_point"] = [c and printed(c) for c in cells]
    for table in (name, f"{name}__all_rows", f"{name}__sure_rows"):
        db.execute(f"CREATE TABLE {quote(table)} ({', '.join(map(quote, columns))})")
        values = zip(body, zip(*columns.values(), strict=True), strict=True)
        kept = [cells for row, cells in values if row not in odd or "__sure_rows" not in table]
        db.executemany(f"INSERT INTO {quote(table)} VALUES ({', '.join('?' * len(columns))})", kept)
        doubts |= {(table, title): why for title, why in doubtful.items()}
        doubts[table, "*"] = mixed
    if odd:
        doubts[name, "*"] = (
            f'"{name}" has rows that may be titles or totals: {odd[:4]}. To leave them out, use '
            f'FROM "{name}__sure_rows". To count them, use FROM "{name}__all_rows".'
        )
    return doubts


def doubt_about(title: str, cells: list[str]) -> str:
    example = next(cell for cell in cells if not PLAIN.fullmatch(cell))
    advice = f'To show it or match it as text, use "{title}__raw".'
    if all(map(PRINTED.fullmatch, cells)):
        advice = f'If commas part its thousands, use sum("{title}__decimal_point"). {advice}'
    return f'"{title}" holds {example!r}, which is no plain number or ISO date. {advice}'


def run_sql(tables: dict[str, Rows], sql: str) -> Result:
    doubts: dict[tuple[str, str], str] = {}
    refusals: list[str] = []

    def authorise(action: int, table: str | None, column: str | None, *_: Any) -> int:
        """SQLite asks here before each thing that a statement would do. A doubtful read is only
        noted, so that one refusal can name them all."""
        if action == sqlite3.SQLITE_READ:
            found = (doubts.get((table or "", each or "")) for each in ("*", column))
            refusals.extend(filter(None, found))
        reading = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
        is_allowed = action in (*reading, sqlite3.SQLITE_RECURSIVE)  # so no INSERT, and no ATTACH
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    with closing(sqlite3.connect(":memory:")) as db:
        for name, rows in tables.items():
            doubts |= load(db, name, rows, sql)
        about = "\n".join(f'Table "{n}": {split_rows(rows)[0]}' for n, rows in tables.items())
        reckoned = sums_of_text(db, list(tables), sql)
        deadline = time.monotonic() + 10
        db.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        db.set_authorizer(authorise)
        try:
            cursor = db.execute(with_strict_names(sql))
            result = [[each[0] for each in cursor.description or []], *map(list, cursor)]
        except sqlite3.Error as error:
            raise Refusal(f"SQL error: {error}. Use one SELECT.\n{about}") from None
    is_only_a_look = re.fullmatch(r'(?i)\s*SELECT \* FROM ("[^"]*"|\S+)( LIMIT \d+)?;?\s*', sql)
    if (refusals or reckoned) and not is_only_a_look:
        raise Refusal("No result. " + "\n".join(dict.fromkeys(refusals or reckoned)))
    return Result(result, about)


def with_strict_names(sql: str) -> str:
    """SQLite takes a misspelt "name" for text, whose sum is 0. A misspelt `name` is an error."""
    return re.sub(r"""('[^']*')|"([^"`]*)\"""", lambda found: found[1] or f"`{found[2]}`", sql)


def sums_of_text(db: sqlite3.Connection, tables: list[str], sql: str) -> list[str]:
    """SQLite counts a word as 0, so a sum of names would look like an answer."""
    found = []
    for table in tables:
        cursor = db.execute(f"SELECT * FROM {quote(table)}")
        for about, *cells in zip(cursor.description, *cursor, strict=True):
            name = rf'(\w+\.)?"?(?<!\w){re.escape(about[0])}(?!\w)"?'
            reckoned = rf"(?i)((sum|total|avg)\s*\(|[-+*/])\s*{name}|{name}\s*[-+*/]"
            if about[0].endswith("__raw"):  # as text, 900 is more than 1,200
                reckoned += rf"|(min|max)\s*\(\s*{name}|{name}\s*[<>]"
            if str in map(type, cells) and re.search(reckoned, sql):
                found.append(f'"{about[0]}" is text, and cannot be reckoned with.')
    return found


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


# 5. Putting it together


async def start_with_a_view(agent: Agent, event: Input) -> Event:
    """A model that cannot see the folder invents file names. So each task comes with a view."""
    return await v02.start(agent, Input(await documents_of(agent).with_a_view(event.task)))


@dataclass(frozen=True)
class Settings(v03.Settings):
    def make_documents(self, agent: Agent) -> Any:
        return Documents(agent)

    def extras(self) -> tuple[list[type[Tool]], list[str]]:
        """More tools, and instructions. The package adds writers for Excel, Word and slides."""
        return [], []


def build(settings: Settings) -> Agent:
    agent, (tools, instructions) = v03.build(settings), settings.extras()
    wider: dict[type[Tool], type[Tool]]
    wider = {v03.Grep: Grep, v03.WriteFile: WriteFile, v02.Finish: Finish}
    agent.tools = [wider.get(tool, tool) for tool in agent.tools]
    agent.tools += [Parse, Extract, Classify, Query, *tools]
    agent.instructions += [*instructions, INSTRUCTIONS]
    agent.steps[Input] = start_with_a_view
    if not settings.user:
        agent.wrap(Input, v03.pull_first)  # as in v03, and before the view is made
    return agent


if __name__ == "__main__":
    flags = v02.read_flags(__doc__, "v04", "--sync", "--json")
    task = flags.pop("task")
    sys.exit(v02.converse(build(Settings(**flags)), task, v03.run_and_offer))
