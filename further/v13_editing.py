"""v13: most office work changes a file that someone else made, and our writers start from blank.

The lesson is how to design tools. Offer a few general ones. Let the model say only what changes,
so that the rest cannot be lost. Fail with the way forward. And let it look at the result.

Try it: mini-agent demo --stage v13
"""

import v04_doc_tools as v04
import v11_remote_tools as v11
from mini_agent import terminal
from mini_agent.documents import batches, comparison, drafts, edited_files, paths, writer_tools
from mini_agent.documents.documents import Documents
from mini_agent.editing.sheets.content import Step, Write
from mini_agent.editing.text.content import Edit, Removal, Rows
from mini_agent.errors import UserError
from mini_agent.pages import conversion, page_view, recent_pictures
from mini_agent.protocols import Source, ToolResult
from mini_agent.settings import Settings
from mini_agent.writers.content import Content, Table
from v02_structured import Agent, Tool

INSTRUCTIONS = """\
To change a workbook, Word file or deck, parse it and then edit it: never write it anew.
User: In e.xlsx, set Tea to 5.
{"thought": "I must see which cell that is.", "action": {"tool": "parse", "path": "e.xlsx"}}
Result: | row | A | B | ... | 7 | Tea | 4 |
{"thought": "It is B7.", "action": {"tool": "edit_xlsx", "path": "e.xlsx", \
"cells": [{"cell": "B7", "value": 5}]}}
User: What did Tea cost in all?
{"thought": "Only Tea's rows count.", "action": {"tool": "query", "paths": ["c.xlsx"], \
"sql": "SELECT sum(cost) FROM c WHERE item = 'Tea'"}}
User: In h.csv, list each letter's date.
{"thought": "One question for many files.", "action": {"tool": "extract", "path": "**/*.pdf", \
"fields": ["date"], "save_as": "h.csv"}}
User: Chart f.csv in k.pptx.
{"thought": "A cover, then the chart.", "action": {"tool": "write_pptx", "path": "k.pptx", \
"slides": [{"title": "Costs"}, {"sql": "SELECT * FROM f", "chart": "column", \
"title": "Costs rose"}]}}
User: 把 f.csv 里运费大于 0 的行存成 g.xlsx。
{"thought": "用查询填表。", "action": {"tool": "write_xlsx", "path": "g.xlsx", "paths": ["f.csv"], \
"sheets": [{"sql": "SELECT * FROM f WHERE 运费 > 0", "name": "结果"}]}}
Result: Wrote g.xlsx.
{"thought": "写好了。", "action": {"tool": "finish", "answer": "已存成 g.xlsx。"}}"""


class EditXlsx(writer_tools.EditXlsx):
    """Change a workbook and keep the rest: set `cells` (a range fills), or add rows from `append`
    or `sql`. `steps` run in order on a `range` ("B2:D9", "7:8", "D:E"). set: `rows`, or `sql`
    without its header, from its corner. insert, delete: whole rows or columns. extend: insert after
    a table's last row; its totals and formulas grow. sort: `by` "C desc". chart: "A1:A9,D1:D9",
    with headers. sheet: a new one, named by `range`. `like`: cells to look like. `style`: "bold red
    right fill=yellow width=20". `when` ("D2>0") makes a style or `format` conditional, or picks the
    rows to set or delete."""

    steps: list[Step] | None = None

    async def changes(self, agent: Agent) -> tuple[object, ...]:
        steps = [await self.with_rows(agent, step) for step in self.steps or []]
        return *await super().changes(agent), steps

    async def with_rows(self, agent: Agent, step: Step) -> Step:
        if not isinstance(step, Write):
            return step
        rows = (await self.fill(agent, Table(sql=step.sql, rows=step.rows), "reckon")).rows
        if rows and step.sql and step.do != "sheet":
            rows = rows[1:]  # only a new sheet needs the query's header
        return step.model_copy(update={"rows": rows})


class EditDocument(writer_tools.Writer):
    """Change a Word file or deck and keep its look. Each edit's `old` must occur once, and becomes
    `new`. With `do`, `old` only finds the place: add after it (a row is "a|b", or `sql`), remove,
    or refresh that table or chart from `sql`. For a PDF form, `old` is a field. `track`: as Word's
    tracked changes. `for_each` is a query: one file for each row, with {{column}} filled in, in the
    document and in `save_as`."""

    edits: list[Edit]
    track: bool | None = None
    save_as: str | None = None
    for_each: str | None = None

    async def run(self, agent: Agent) -> str:
        self.refuse_idle_paths()
        original = await paths.fetch(agent.workspace, self.path)
        edits = [await self.with_figures(agent, edit) for edit in self.edits]
        rows = None
        if self.for_each:
            query = Documents(agent).query(self.paths or [], self.for_each, "copy")
            rows = await edited_files.rows_of(query)
        # Every edit is tried on bytes in memory. If one fails, no file has been touched.
        files, notes = await edited_files.edited(
            self.path, original, edits, self.track, self.save_as, rows
        )
        said = await batches.save(agent.workspace, files)
        sources = [drafts.edited(name, self.model_dump(), self.path) for name in files]
        return ToolResult("\n".join([said, *notes]), sources)

    async def with_figures(self, agent: Agent, edit: Edit) -> Edit:
        if isinstance(edit, Removal):
            return edit
        if isinstance(edit, Rows):
            edit._rows = (await self.fill(agent, Table(sql=edit.sql), "reckon")).rows or []
            return edit
        return edit.model_copy(update={"new": edit.new and await self.fill_text(agent, edit.new)})


class FromTemplate(writer_tools.Writer):
    """A writer gains one argument, where a second tool would be one more to choose from."""

    template: str | None = None

    async def save(self, agent: Agent, kind: str, *content: object) -> str:
        template = await paths.fetch(agent.workspace, self.template) if self.template else None
        return await super().save(agent, kind, *content, template)


class WriteDocx(FromTemplate, writer_tools.WriteDocx):
    """Create a Word file from Markdown. The paragraph [table 1] becomes the first of `tables`, or
    its chart. `template`: a file whose styles, header and footer to use."""


class WritePptx(FromTemplate, writer_tools.WritePptx):
    """Create a deck. A slide has bullets, a table or a chart (as in write_xlsx), and its title
    states the finding. One with only a title and a note is a title slide. `template`: a deck whose
    design to use."""


class Convert(Tool):
    """Turn documents or pictures into `target`: a PDF, PNG or JPEG. Several are joined into one
    PDF. `pages` keeps only those, as in "1,4-6", and `sheet` only that sheet."""

    paths: list[str]
    target: str
    pages: str | None = None
    sheet: str | None = None

    async def run(self, agent: Agent) -> str:
        inputs = await batches.gather(agent.workspace, self.paths, but=self.target)
        files, notes = await conversion.convert(inputs, self.target, self.pages, self.sheet)
        said = await batches.save(agent.workspace, files)
        sources = [Source("copied", [name, *inputs]) for name in files]
        return ToolResult("\n".join([said, *notes]), sources)


class Copy(Content):
    source: str
    target: str


class CopyFiles(Tool):
    """File or rename by copying; nothing is overwritten. Give `files`, or `sql` over `paths`
    whose two columns are source and target."""

    files: list[Copy] | None = None
    paths: list[str] | None = None
    sql: str | None = None

    async def run(self, agent: Agent) -> str:
        pairs = [[each.source, each.target] for each in self.files or []]
        if self.sql:
            pairs += (await v04.run_query(agent, self.paths, self.sql)).rows[1:]
        copies = batches.planned(agent.workspace, pairs)  # target: source
        files = {name: await paths.fetch(agent.workspace, copies[name]) for name in copies}
        said = await batches.save(agent.workspace, files, may_replace=False)
        return ToolResult(said, [Source("copied", [name, copies[name]]) for name in copies])


class Compare(Tool):
    """Show how two documents differ, word by word."""

    old: str
    new: str

    async def run(self, agent: Agent) -> str:
        old = await paths.fetch(agent.workspace, self.old)
        new = await paths.fetch(agent.workspace, self.new)
        text = await comparison.compare(self.old, old, self.new, new)
        return ToolResult(text, sources=[self.old, self.new])


class View(Tool):
    """See a page, slide or photo as a picture: to read a chart, or to check how your work looks."""

    path: str
    page: int | None = None

    async def run(self, agent: Agent) -> str:
        if recent_pictures.is_blind(agent):
            raise UserError(recent_pictures.BLIND)
        data = await paths.fetch(agent.workspace, self.path)
        text, picture = await page_view.picture(self.path, data, self.page or 1)
        return ToolResult(text, sources=[self.path], pictures=[picture])


def build(settings: Settings) -> Agent:
    agent = v11.build(settings)
    wider: dict[type[Tool], type[Tool]]
    wider = {
        writer_tools.EditXlsx: EditXlsx,
        writer_tools.WriteDocx: WriteDocx,
        writer_tools.WritePptx: WritePptx,
    }
    agent.tools = [wider.get(tool, tool) for tool in agent.tools]
    agent.tools += [EditDocument, Convert, CopyFiles, Compare, View]
    agent.instructions.append(INSTRUCTIONS)
    agent.model.wrap(recent_pictures.wrapper(agent))  # sends only the latest pictures
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
