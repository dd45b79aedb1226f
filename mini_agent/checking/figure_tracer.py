"""Give each figure in a file or an answer its level: computed, matched or unverified."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

from mini_agent.checking import facts, figures, matcher, outputs, provenance, queries
from mini_agent.checking.facts import Fact, Shown
from mini_agent.checking.figures import Figure
from mini_agent.checking.provenance import Asked, Check, Draft, Made
from mini_agent.documents import file_reader
from mini_agent.documents.file_writer import PLACEHOLDER
from mini_agent.errors import UserError
from mini_agent.processes import aside, in_thread, isolated
from mini_agent.protocols import Workspace
from mini_agent.readers.document import markdown_table
from mini_agent.readers.sheets import show as shown_as
from mini_agent.readers.sheets import some
from mini_agent.workspace import evidence
from mini_agent.workspace.history import History

T = TypeVar("T")
SECONDS = 120
LIGHT = 30_000  # characters of evidence that are matched without a process of their own


class Findings(NamedTuple):
    checks: list[Check]
    flaws: list[str]
    unchecked: list[str]


def show(workspace: Workspace, task: int, shown: Shown) -> None:
    if shown.text.strip():
        evidence.add_shown(workspace.store, task, shown._asdict())


async def upgrade(workspace: Workspace) -> None:
    """The first release kept "sources": numbers that were told, and queries to run again."""
    for kind, names, sql, numbers, *_ in workspace.store.get("sources") or []:
        with suppress(UserError):
            if numbers and kind == "told":
                show(workspace, 0, Shown(names, "\n".join(map(shown_as, numbers))))
            elif sql and not any(queries.typed(sql)):
                files = {name: workspace.read(name) for name in names}
                rows = (await file_reader.query(files, sql, workspace.store)).rows
                if provenance.standing(workspace, names)[0] != "unverified":
                    show(workspace, 0, Shown(names, file_reader.preview(rows), sql))
        workspace.store.put("sources", [])


class Tracer:
    """One check, against everything that the model has been shown."""

    def __init__(
        self, workspace: Workspace, answer: Draft | None = None, own: list[Shown] | None = None
    ) -> None:
        self.workspace, self.answer, self.own = workspace, answer, own

    async def in_written(self, path: str) -> Findings:
        """The file is opened only if it was edited or has formulas: else its draft will do."""
        data = await aside(self.workspace.read, path)
        made = await in_thread(provenance.of_bytes, self.workspace, data)
        if not made:  # the call that wrote it was cut short
            old = await aside(History(self.workspace).original, path) or b""
            made = Made(drafts=[Draft(text=await outputs.news(path, old, data))])
        try:
            base = History(self.workspace).blob(made.base) if made.base else None
            content = await outputs.claimed(path, data, base, made.drafts)
        except UserError as error:
            return Findings([], [f"{path} could not be opened: {error}"], [])
        checks = [
            *await self.computed(path, made.drafts),
            *await self.matched(path, content.figures),
        ]
        if made.extracted:
            checks.append(_extraction(path, made))
        is_code = not outputs.makes_claims(path)
        levels = [made.floor, *(check.level for check in checks)]
        made.level = "unverified" if is_code and made.drafts else provenance.worst(*levels)
        provenance.keep(self.workspace, data, made)
        flaws = [f"{what} ({where})".removesuffix(" ()") for what, where in content.flaws]
        formulas = f"{content.formulas} formula(s) in {path}, which only Excel can calculate"
        return Findings(
            [] if is_code else checks,
            [f"{path}: {some(flaws)}"] if flaws else [],
            [formulas] if content.formulas else [],
        )

    async def in_answer(self, answer: str) -> Findings:
        draft = self.answer or Draft(text=answer)
        paths = [*self.workspace.sizes(), *self.workspace.skipped]
        missing = outputs.missing_files(answer, paths)
        flaws = [f"The answer names {name}, and there is no such file" for name in missing]
        if PLACEHOLDER.search(answer):
            flaws.append("The answer holds {{SELECT ...}}, which is filled in only with `paths`")
        if named := [path for path in paths if PurePosixPath(path).name in answer]:
            paths = sorted(set(paths) - await self._with_shown(_row_names, named[:200]))
        found = figures.find(outputs.without_names(outputs.sealed(draft), paths))
        return Findings(
            [*await self.computed("", [draft]), *await self.matched("", found)], flaws, []
        )

    async def computed(self, path: str, drafts: list[Draft]) -> list[Check]:
        """Each query is judged once. Its cells are never searched for."""
        checks = []
        for draft in drafts:
            for asked in draft.queries:
                checks.append(await self._judged(path, asked, outputs.sentence_of(asked, draft)))
            formulas = outputs.TYPED_FORMULA.findall(draft.text)
            good = []
            for formula in dict.fromkeys(formulas):
                if doubt := await self._doubt(queries.in_formula(formula)):
                    checks.append(Check(path, f"={formula}", "unverified", "", doubt=doubt))
                else:
                    good.append(f"={formula}")
            if good:
                checks.append(Check(path, some(good, 5), "computed", "the workbook's formulas"))
        return list(dict.fromkeys(checks))

    async def _judged(self, path: str, asked: Asked, sentence: str) -> Check:
        level, doubt = asked.level, await self._doubt(asked.sql)
        if not re.search(r"(?i)\bfrom\b", asked.sql):  # it reads nothing, so it was only typed
            level = provenance.worst(level, "matched")
        text = asked.value or f"a table of {asked.count:,} row(s)"
        source = f"{some(asked.names)}: {asked.sql}"
        level = "unverified" if doubt else level
        doubt = (doubt or asked.doubt) if level == "unverified" else ""
        check = Check(path, text, level, source, sentence, doubt=doubt)
        return check._replace(evidence=asked.rows, sql=asked.sql, names=tuple(asked.names))

    async def _doubt(self, sql: str) -> str:
        constants = [token[0] for token, _ in queries.invented(sql, await self.given(sql))]
        return f"{some(constants)} is typed in, and comes from nowhere" if constants else ""

    async def given(self, sql: str) -> set[float]:
        """SQL cannot reach the user's words or a page, so their numbers have to be typed in."""
        return await self._with_shown(_values) if any(queries.typed(sql)) else set()

    async def matched(self, path: str, claims: list[Figure]) -> list[Check]:
        return await self._with_shown(_matched, path, claims) if claims else []

    async def _with_shown(self, function: Callable[..., T], *args: Any) -> T:
        """Much work gets a process. In a thread it would take the server's share of Python."""
        if (shown := self.own) is None:
            shown = [Shown(**row) for row in await in_thread(evidence.shown, self.workspace.store)]
        if sum(len(each.text) for each in shown) > LIGHT or args and len(args[-1]) > 200:
            return await isolated(function, shown, *args, seconds=SECONDS)
        return function(shown, *args)

    def credits(self, read: set[str]) -> list[str]:
        """What was read or relied on, apart from the agent's own work."""
        made = {name: provenance.of_file(self.workspace, name) for name in sorted(read)}
        return [name for name, each in made.items() if not each or each.base]


def _row_names(shown: list[Shown], paths: list[str]) -> set[str]:
    """In a table with a row for each file, a file's name says whose figure it is."""
    tables = [each.text for each in shown if facts.BY_FILE in each.text]
    return {path for path in paths if any(f"\n| {path} |" in text for text in tables)}


def _values(shown: list[Shown]) -> set[float]:
    return {f.value for each in shown for f in facts.of(each).facts if not f.is_threshold}


def _matched(shown: list[Shown], path: str, claims: list[Figure]) -> list[Check]:
    checks = []
    for claim, (fact, doubt) in zip(claims, matcher.match(claims, shown), strict=True):
        passage = claim.passage
        sentence = outputs.unsealed(_with_header(passage.header, passage.line))
        check = Check(path, claim.text, "unverified", "", sentence, claim.where, doubt=doubt)
        if fact or doubt != matcher.A_NAME:
            checks.append(_with_evidence(check, fact) if fact else check)
    return list(dict.fromkeys(checks))


def _with_evidence(check: Check, fact: Fact) -> Check:
    passage, names, sql = fact.figure.passage, some(list(fact.shown.names)), fact.shown.sql
    source = f"{names}: {sql}" if sql else f"{names}, {passage.where}".removesuffix(", ")
    line = _with_header(passage.header, passage.line)
    return check._replace(
        level="matched",
        source=source,
        evidence=line,
        sql=sql,
        found=fact.figure.text,
        names=tuple(fact.shown.names),
    )


def _with_header(header: tuple[str, ...], line: str) -> str:
    return f"{markdown_table([header])}\n{line}" if header else line


def _extraction(path: str, made: Made) -> Check:
    text = f"a table of {made.extracted:,} row(s)"
    doubt = f"some values of {some(made.doubted)} were not found in their files: see `problem`"
    if made.doubted:
        return Check(path, text, "unverified", "", doubt=doubt)
    return Check(path, text, "matched", "each row's own file, with page and quotation")
