"""v09: "done" is only a claim. A model that miscopies a total reports it as calmly as a true one.

So `finish` is checked before it is believed. Each file is opened again, and each figure is traced
to a cell, a page, a query or the user's words. Code does this, so it costs no model call. What
fails goes back to the model, and what still fails is shown to the user as unverified.

Try it: mini-agent demo --stage v09
"""

import re
from dataclasses import dataclass, field

from pydantic import BaseModel

import v08_changes as v08
from mini_agent import terminal
from mini_agent.checking import figures, outputs, tracing
from mini_agent.checking.figures import Figure
from mini_agent.checking.tracing import Tracer
from mini_agent.documents import reading
from mini_agent.documents.writing import PLACEHOLDER
from mini_agent.errors import UserError
from mini_agent.model.consulting import consult
from mini_agent.model.providers import ProviderError
from mini_agent.processes import aside
from mini_agent.readers.sheets import some
from mini_agent.settings import Settings
from mini_agent.workspace.importing import owner_instructions
from v02_structured import Action, Agent, Event, Input, Observation, Step, Stop

MAX_RETURNS = 2  # a model that has failed twice will not be put right by a third telling
MAX_REVIEWED = 20_000  # characters of one file that the reviewer sees
CHECKS = re.compile(r"^(#+) *Checks:?\s*$(.*?)(?=^(?!\1#)#+ |\Z)", re.I | re.M | re.S)
ADVICE = """Fix these first. Use the query tool to get each figure from the user's files, or \
leave it out. A number typed into SQL, or read from your own file, is no source."""


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)  # the model can fix these
    unchecked: list[str] = field(default_factory=list)  # a check that could not run
    traced: int = 0

    def count(self, place: str, found: list[Figure], untraced: list[Figure]) -> None:
        self.traced += len(found) - len(untraced)
        if untraced:
            named = [f"{each.text} ({each.where})".removesuffix(" ()") for each in untraced]
            self.problems.append(f"{place}: no source for {some(list(dict.fromkeys(named)), 20)}")


async def check_file(tracer: Tracer, path: str, report: Report) -> None:
    try:
        content, untraced = await tracer.check_file(path)
    except UserError as error:
        report.problems.append(f"{path} could not be opened: {error}")
        return
    report.count(path, content.figures, untraced)
    if flaws := [f"{what} ({where})".removesuffix(" ()") for what, where in content.flaws]:
        report.problems.append(f"{path}: {some(flaws)}")
    if content.formulas:
        report.unchecked.append(f"{content.formulas} formula(s) in {path}, which Excel calculates")


async def check_answer(tracer: Tracer, answer: str, report: Report) -> None:
    paths = [*tracer.workspace.sizes(), *tracer.workspace.skipped]
    for name in outputs.missing_files(answer, paths):
        report.problems.append(f"The answer names {name}, and there is no such file")
    if PLACEHOLDER.search(answer):
        report.problems.append("The answer holds {{SELECT ...}}, which only a writer fills in")
    found = figures.find(outputs.without_names(answer, paths))
    report.count("The answer", found, await tracer.untraced(found))


class Review(BaseModel):
    broken_rules: list[str]


async def check_rules(agent: Agent, rules: str, paths: list[str], report: Report) -> None:
    """Style takes judgement. A fresh context sees the files, and not the author's excuses."""
    task = f"List each of these rules that the files clearly break, and where:\n{rules}"
    try:
        texts = []
        for path in paths:
            document = await reading.read(path, agent.workspace.read(path))
            excerpt = reading.excerpt(document, [], MAX_REVIEWED)
            texts.append(f"# File {path}\n{excerpt.text}")
            if excerpt.is_cut:
                report.unchecked.append(f"the rules in AGENTS.md, past the start of {path}")
        review = await consult(agent, task, "\n\n".join(texts), Review)
        report.problems += [f"AGENTS.md: {rule}" for rule in review.broken_rules]
    except (UserError, ProviderError) as error:
        report.unchecked.append(f"the rules in AGENTS.md ({error})")


@dataclass
class Verifier:
    owners_words: str
    before: dict[str, int] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)
    returns: int = 0

    async def begin(self, step: Step, agent: Agent, event: Input) -> Event:
        self.before, self.read, self.returns = agent.workspace.versions(), set(), 0
        words = {"AGENTS.md": self.owners_words, "your words": agent.settings.redact(event.task)}
        tracing.record(agent.workspace, [tracing.told(*each) for each in words.items()])
        return await step(agent, event)

    async def watch(self, step: Step, agent: Agent, event: Action) -> Event:
        """A tool declares its sources. One that does not vouches for nothing the agent wrote."""
        agent.workspace.store.paths_read.clear()  # to see which files such a tool opens
        result = await step(agent, event)
        if isinstance(result, Stop) and result.reason == "done":
            return await self.judge(agent, result)
        if isinstance(result, Observation) and not result.is_error:
            sources = tracing.vouched(agent, event.tool.tool_name(), result.text, result.sources)
            self.read |= {each.names[0] for each in sources if each.kind == "file"}
            tracing.record(agent.workspace, sources)
        return result

    async def judge(self, agent: Agent, stop: Stop) -> Event:
        versions = agent.workspace.versions()
        written = sorted(path for path in versions if versions[path] != self.before.get(path))
        tracer, report = Tracer(agent.workspace), Report()
        try:
            await self.check(agent, tracer, written, stop.answer, report)
        except Exception as error:  # a fault of ours must not cost the user their result
            report.unchecked.append(f"the result ({type(error).__name__}: {error})")
        may_retry = self.returns < MAX_RETURNS and not agent.budget.exceeded()
        if report.problems and may_retry and agent.workspace.sizes():  # no files, no sources
            self.returns += 1
            return Observation("\n- ".join([f"Not finished. {ADVICE}", *report.problems]), True)
        items = [f"Unverified: {each}" for each in report.problems]
        items += [f"Not checked: {each}" for each in report.unchecked]
        if items or report.traced or any(map(outputs.is_document, [*self.read, *written])):
            sources = some(await aside(tracer.credits, self.read), 20) or "none"
            stop.answer += f"\n\nChecked: {report.traced:,} figure(s) traced. Sources: {sources}."
            stop.answer += "\n- ".join(["\nOpen items:", *items]) if items else ""
        return stop

    async def check(
        self, agent: Agent, tracer: Tracer, written: list[str], answer: str, report: Report
    ) -> None:
        filled = [p for p in written if re.search(rb"\S", await aside(agent.workspace.read, p))]
        for path in filled:
            if outputs.makes_claims(path):
                await check_file(tracer, path, report)
        await check_answer(tracer, answer, report)
        if report.problems:  # a source that would not open may be the reason
            report.unchecked += [f"a source ({each})" for each in dict.fromkeys(tracer.failures)]
        if filled and (rules := CHECKS.search(self.owners_words)):
            await check_rules(agent, rules[2].strip(), filled, report)


def build(settings: Settings) -> Agent:
    agent = v08.build(settings)
    verifier = Verifier("\n".join(owner_instructions(settings.workdir)))
    agent.state.append(verifier)
    agent.wrap(Input, verifier.begin)
    agent.wrap(Action, verifier.watch)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
