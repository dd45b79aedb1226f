"""Give each figure in a file or an answer its level: computed, matched or unverified."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from mini_agent.checking import facts, figures, matcher, outputs, provenance, queries
from mini_agent.checking.facts import Shown
from mini_agent.checking.figures import Figure
from mini_agent.checking.provenance import Asked, Check, Draft, Made
from mini_agent.checking.report import Report
from mini_agent.errors import UserError
from mini_agent.processes import SECONDS, aside, in_thread, isolated
from mini_agent.protocols import Workspace
from mini_agent.readers.sheets import some
from mini_agent.workspace import evidence
from mini_agent.workspace.history import History

QUOTED = "each row's own file, with page and quotation"
NOT_FOUND = "some values of %s were not found in their files: see `problem`"
WORKED_OUT = "what a script worked out"
LIGHT = 30_000  # characters of evidence that are matched without a process of their own


class Tracer:
    """One check, against everything that the model has been shown."""

    def __init__(
        self, workspace: Workspace, answer: Draft | None = None, own: list[Shown] | None = None
    ) -> None:
        self.workspace, self.answer, self.own = workspace, answer, own
        self.merged: dict[str, Report] = {}  # the letters of a mail merge are one template

    async def in_written(self, path: str) -> Report:
        data = await aside(self.workspace.read, path)
        made = await in_thread(provenance.of_bytes, self.workspace, data)
        if not made:  # the call that wrote it was cut short
            old = await aside(History(self.workspace).original, path)
            made = Made(base=History(self.workspace).keep(old) or "", drafts=[Draft(text=None)])
        key = made.template or path
        found = self.merged[key] = self.merged.get(key) or await self._read(path, data, made)
        checks = [check._replace(file=path) for check in found.checks]
        is_unread = not outputs.makes_claims(path) and made.drafts
        levels = [made.floor, *(check.level for check in checks)]
        made.level = "unverified" if is_unread else provenance.worst(*levels)
        if made.drafts:
            made.origin = provenance.listed([*dict.fromkeys(c.origin for c in checks if c.origin)])
        provenance.keep(self.workspace, data, made)
        return replace(found, checks=checks if outputs.makes_claims(path) else [])

    async def _read(self, path: str, data: bytes, made: Made) -> Report:
        """The file is opened only if it was edited or has formulas: else its draft will do."""
        try:
            base = History(self.workspace).blob(made.base) or b""
            content = await outputs.claimed(path, data, base, made.drafts)
        except UserError as error:
            return Report(flaws=[f"{path} could not be opened: {error}"])
        report = Report(await self._checks(path, made.drafts, content.figures))
        stale = {(sql, "computed") for sql in content.replaced}  # one in doubt may have left a part
        report.checks = [each for each in report.checks if (each.sql, each.level) not in stale]
        if made.extracted:
            table, doubt = f"a table of {made.extracted:,} row(s)", NOT_FOUND % some(made.doubted)
            check = Check(path, table, "matched", QUOTED, origin=f"{QUOTED}\n{made.origin}")
            doubted = check._replace(level="unverified", doubt=doubt)
            report.checks = [doubted if made.doubted else check]
        if flaws := [flaw + place for flaw, place in content.flaws.items()]:
            report.flaws.append(f"{path}: {some(flaws)}")
        if count := content.formulas:
            report.unchecked.append(f"{count} formula(s) in {path}, which only Excel can calculate")
        return report

    async def in_answer(self, answer: str) -> Report:
        draft = self.answer or Draft(text=answer)
        paths = [*self.workspace.sizes(), *self.workspace.skipped]
        missing = outputs.missing_files(answer, paths)
        flaws = [f"The answer names {name}, and there is no such file" for name in missing]
        if outputs.QUERY.search(answer):
            flaws.append("The answer holds {{SELECT ...}}, which is filled in only with `paths`")
        found = figures.find(outputs.with_names_sealed(outputs.sealed(draft), paths))
        return Report(await self._checks("", [draft], found), flaws)

    async def _checks(self, path: str, drafts: list[Draft], claims: list[Figure]) -> list[Check]:
        """Each query is judged once. Its cells are never searched for."""
        checks = []
        for draft in drafts:
            for asked in draft.queries:
                check = await self._judged(path, asked)
                checks += [check._replace(sentence=s) for s in outputs.sentences_of(asked, draft)]
            good = []
            for formula in dict.fromkeys(outputs.TYPED_FORMULA.findall(draft.text or "")):
                if doubt := await self._doubt(queries.in_formula(formula)):
                    checks.append(Check(path, f"={formula}", "unverified", "", doubt=doubt))
                else:
                    good.append(f"={formula}")
            if good:
                checks.append(Check(path, some(good, 5), "computed", "the workbook's formulas"))
        sound = (each for each in checks if queries.is_sql(each.sql) and each.level != "unverified")
        own = [Shown(each.names, each.evidence, each.sql, origin=each.origin) for each in sound]
        if not all(each.is_computed for each in claims):
            checks += await self._with_shown(matcher.checks, path, own, claims)
        return list(dict.fromkeys(checks))

    async def _judged(self, path: str, asked: Asked) -> Check:
        is_script = not queries.is_sql(asked.sql)
        doubt = await self._doubt("" if is_script else asked.sql, asked.constants)
        level = "unverified" if doubt else asked.level
        text = asked.value or (WORKED_OUT if is_script else f"a table of {asked.count:,} row(s)")
        check = Check(path, text, level, queries.cited(asked.names, asked.sql), sql=asked.sql)
        check = check._replace(doubt=doubt or asked.doubt, names=tuple(asked.names))
        return check._replace(evidence=asked.rows, origin=asked.origin, context=asked.about)

    async def _doubt(self, sql: str, constants: Sequence[float] = ()) -> str:
        """Of a query or a formula, or of a script's constants."""
        invented = await self.invented([*constants, *(value for _, value in queries.typed(sql))])
        shown = list(dict.fromkeys(f"{value:.15g}" for value in invented))
        return f"{some(shown)} is typed in, and comes from nowhere" if shown else ""

    async def invented(self, constants: list[float]) -> list[float]:
        return constants and await self._with_shown(facts.invented, constants)

    async def _with_shown(self, function: Callable[..., Any], *args: Any) -> Any:
        """Much work gets a process. In a thread it would take the server's share of Python."""
        if (shown := self.own) is None:
            shown = [Shown(**row) for row in await in_thread(evidence.shown, self.workspace.store)]
        if sum(len(each.text) for each in shown) > LIGHT or len(args[-1]) > 200:
            return await isolated(function, shown, *args, seconds=SECONDS)
        return function(shown, *args)

    def credits(self, names: set[str]) -> list[str]:
        """What was read or relied on, apart from the agent's own work."""
        made = {name: provenance.of_file(self.workspace, name) for name in sorted(names)}
        return [name for name, each in made.items() if not each or each.base]
