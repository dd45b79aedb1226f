"""`extract` or `classify` over many files, as a table with a row for each."""

from collections.abc import Awaitable, Callable
from typing import Any

from mini_agent.documents import citations, cloud, file_reader, file_writer, paid, paths
from mini_agent.documents.citations import Answer
from mini_agent.errors import UserError
from mini_agent.model import fanning
from mini_agent.protocols import Source, ToolResult
from mini_agent.readers.sheets import some
from mini_agent.tables import values
from v02_structured import Agent


async def tabulate(
    agent: Agent,
    tool: Any,
    read: Callable[[str, bytes], Awaitable[Answer]],
    shown: list[str],
    extra: list[str],
) -> ToolResult:
    """Each answer is stored as it comes, so that after a crash only the rest are asked for.
    The `extra` columns are only in the file."""
    workspace, save_as = agent.workspace, tool.save_as
    if save_as and not workspace.check(save_as).lower().endswith(".csv"):
        raise UserError("save_as must end in .csv. write_xlsx can then query it.")
    columns = ["file", *shown, *extra, "problem"]
    if len({name.lower() for name in columns}) < len(columns):
        raise UserError("Each field needs a name of its own, other than file and problem.")

    async def row_of(path: str) -> dict[str, str]:
        data = await paths.fetch(workspace, path)
        if cloud.wants(agent.settings, path, data):  # stored there, and only if the job worked
            return (await read(path, data)).cells
        who = f"{agent.settings.model} {agent.settings.parser}"
        return (await paid.kept(agent, tool, data, who, lambda: read(path, data))).cells

    if not paths.is_pattern(workspace, tool.path):  # a wrong name is an error, and not a row
        try:
            await paths.fetch(workspace, tool.path)
        except UserError as error:
            raise UserError(f'{error} `path` is what to read, such as "**/*.pdf".') from None
    names = await paths.expand(workspace, [tool.path, f"!{save_as}"] if save_as else [tool.path])
    results = await fanning.each(agent, names, row_of)
    rows = [
        {"file": name} | ({"problem": f"FAILED: {row}"} if isinstance(row, UserError) else row)
        for name, row in results.items()
    ]
    troubled = [row["file"] for row in rows if row.get("problem")]
    named = f": {some(troubled)}" if troubled else ""
    lines = [f"{len(rows)} file(s); {len(troubled)} with a problem{named}."]
    sources = []
    if save_as:
        cells = [[" ".join(row.get(name, "").split()) for name in columns] for row in rows]
        await file_writer.as_csv(workspace, workspace.check(save_as), [columns, *cells])
        lines.append(f"Wrote {save_as}, for query and the writers. Columns: {', '.join(columns)}.")
        columns = ["file", *shown, "problem"]
        sources.append(Source("extracted", [save_as, *names], "\n".join(_doubted(shown, rows))))
    else:
        lines.append("To use this in SQL, call again with save_as. No file is read twice.")
    table = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    text = "\n".join([*lines, file_reader.preview(table)])
    return ToolResult(text, [*sources, citations.proven(names, text)])


def _doubted(fields: list[str], rows: list[dict[str, str]]) -> list[str]:
    """The fields in which some figure was not found in its file."""
    return [
        name
        for name in fields
        if any(
            f"{name}: UNVERIFIED" in row.get("problem", "") and values.number(row.get(name, ""))
            for row in rows
        )
    ]
