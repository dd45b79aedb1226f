"""Small tools for scripts: what `edit_xlsx` leaves out, and mail drafts."""

from pathlib import PurePosixPath

from mini_agent.documents import batches, drafts, file_writer, paths
from mini_agent.documents.writer_tools import Writer
from mini_agent.editing.sheets import content
from mini_agent.errors import UserError
from mini_agent.processes import in_thread
from mini_agent.protocols import ToolResult
from mini_agent.writers import mail
from v02_structured import Agent, Tool


class WorkbookTool(Tool):
    path: str

    async def edit(self, agent: Agent, sheet: str | None, change: content.Change) -> str:
        text = await file_writer.edit(agent.workspace, self.path, "xlsx", sheet, [], [], [change])
        return ToolResult(text, [drafts.edited(self.path, self.model_dump())])


class RemoveSheet(WorkbookTool):
    """Remove a sheet, even a hidden one, and all trace of it. The workbook is changed in place, so
    copy it first to keep the original. If other sheets' formulas read the sheet, that is refused,
    unless `keep_values` is true: then just those formulas become their present values."""

    sheet: str
    keep_values: bool = False

    async def run(self, agent: Agent) -> str:
        change = content.SheetRemoval(name=self.sheet, keep_values=self.keep_values)
        return await self.edit(agent, None, change)


class RemoveChart(WorkbookTool):
    """Remove a chart from a workbook. `chart` is its title, or its number on `sheet`, from 1. It
    can be left out if the sheet has only one. For a chart that is a whole tab, use remove_sheet."""

    sheet: str | None = None
    chart: int | str | None = None

    async def run(self, agent: Agent) -> str:
        return await self.edit(agent, self.sheet, content.ChartRemoval(which=self.chart))


class DropDown(WorkbookTool):
    """Give a workbook's cells a drop-down list. `range` is the cells under the header, as in
    "H4:H90". Give `choices`, or `source`: a row or column that holds them, as in "Lists!A2:A9".
    It replaces any rule on those cells. Values that are not in the list stay, and are named."""

    range: str
    choices: list[str] | None = None
    source: str | None = None
    sheet: str | None = None

    async def run(self, agent: Agent) -> str:
        if bool(self.choices) == bool(self.source):
            raise UserError("Nothing was changed. Give either `choices` or `source`.")
        change = content.Choices(range=self.range, choices=self.choices or self.source or "")
        return await self.edit(agent, self.sheet, change)


class DraftMail(Writer):
    """Write a mail with attachments as an .eml draft; it is never sent. Each of `to`, `cc` and
    `bcc` is a list of "ann@example.com" or "Ann Lee <ann@example.com>". `body` is plain text. It
    and `subject` may hold {{SELECT ...}} over `paths`. `attachments` are files' paths. They are
    copied in as they are now, so finish them first."""

    to: list[str]
    subject: str
    body: str
    attachments: list[str] | None = None
    cc: list[str] | None = None
    bcc: list[str] | None = None

    async def run(self, agent: Agent) -> str:
        if not self.path.lower().endswith(".eml"):
            raise UserError("The path must end in .eml, or the draft will not open.")
        if self.paths and not file_writer.PLACEHOLDER.search(self.subject + self.body):
            raise UserError("`paths` is only for queries. To attach files, give `attachments`.")
        files: dict[str, bytes] = {}
        for path in await paths.expand(agent.workspace, self.attachments or []):
            if (name := PurePosixPath(path).name) in files:
                raise UserError(f"Two attachments are named {name}. Copy one to another name.")
            files[name] = await paths.fetch(agent.workspace, path)
        people = {"To": self.to, "Cc": self.cc or [], "Bcc": self.bcc or []}
        subject, body = [await self.fill_text(agent, each) for each in (self.subject, self.body)]
        data = await in_thread(mail.write, people, subject, body, files)
        said = await batches.save(agent.workspace, {self.path: data})
        typed = drafts.typed({"path": self.path, "title": self.subject, "content": self.body})
        return ToolResult(f"{said} Not sent. Attached: {', '.join(files) or 'nothing'}.", [typed])


TOOLS = (RemoveSheet, RemoveChart, DropDown, DraftMail)
