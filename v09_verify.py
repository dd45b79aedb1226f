"""v09: "done" is only a claim. A model that miscopies a total reports it as calmly as a true one.

So `finish` is checked before it is believed. Each file is opened again, and each figure is traced
to a cell, a page, a query or the user's words. Code does this, so it costs no model call. What
fails goes back to the model, and what still fails is shown to the user as unverified.

Try it: mini-agent demo --stage v09
"""

import re
from dataclasses import dataclass, field

from pydantic import BaseModel

import v03_fs_sandbox as v03
import v04_doc_tools as v04
import v08_changes as v08
from mini_agent import documents, terminal
from mini_agent.checking import figures, outputs, queries, tracing
from mini_agent.checking.figures import Figure
from mini_agent.checking.tracing import Source, Tracer
from mini_agent.errors import UserError
from mini_agent.providers import ProviderError
from mini_agent.readers.sheets import some
from mini_agent.settings import Settings
from v02_structured import (
    Action,
    Agent,
    AskUser,
    Event,
    Input,
    Observation,
    Step,
    Stop,
    Tool,
    over_limit,
)

MAX_RETURNS = 2  # a model that has failed twice will not be put right by a third telling
MAX_REVIEWED = 20_000  # characters of one file that the reviewer sees
CHECKS = re.compile(r"^(#+) *Checks:?\s*$(.*?)(?=^(?!\1#)#+ |\Z)", re.I | re.M | re.S)
ADVICE = """Fix these first. Use the query tool to get each figure from the user's files, or \
leave it out. A number typed into SQL, or read from your own file, is no source."""


def sources_of(agent: Agent, tool: Tool, result: str) -> list[Source]:
    """What a tool call entitles the model to say. Nothing that the model typed is among it."""
    check = agent.workspace.check
    if isinstance(tool, AskUser):
        return [tracing.told("your words", result)]
    if isinstance(tool, v03.Grep):
        return [Source("file", [path]) for path in agent.workspace.sizes() if f"{path}:" in result]
    if isinstance(tool, v03.ReadFile | v03.EditFile | v04.Reader):
        path = check(tool.path)
        if isinstance(tool, v04.Reader) and tracing.is_for_cloud(agent, path):
            return [Source("file", [path]), tracing.told(path, result)]  # it may read more than we
        return [Source("file", [path])]
    if isinstance(tool, v04.Query | v04.Writer):
        paths = [check(path) for path in tool.paths or []]
        return [Source("file", [path]) for path in paths] + computed(agent, tool, paths)
    return [tracing.told(tool.tool_name(), result, echo=tool.model_dump_json())]


def computed(agent: Agent, tool: v04.Query | v04.Writer, paths: list[str]) -> list[Source]:
    """The figures that we work out for the model: its queries, and the sums of a `total` row."""
    arguments, found = tool.model_dump(), []
    path = agent.workspace.check(arguments.get("path", "."))
    if isinstance(tool, v04.EditXlsx):
        found.append(Source("file", [path]))
    for part in queries.parts(arguments):
        if isinstance(part, str):
            found += [Source("query", paths, sql) for sql in v04.PLACEHOLDER.findall(part)]
        elif sql := part.get("sql"):
            found.append(Source("summed query" if part.get("total") else "query", paths, sql))
        elif part.get("total") and part.get("rows"):
            found.append(Source("total", [path], numbers=queries.sums(part["rows"][1:])))
    return found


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
    if v04.PLACEHOLDER.search(answer):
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
            document = await documents.read(path, agent.workspace.read(path))
            texts.append(f"# File {path}\n{documents.present(document, [], MAX_REVIEWED)}")
            if "[Cut: " in texts[-1]:
                report.unchecked.append(f"the rules in AGENTS.md, past the start of {path}")
        review = await v04.consult(agent, task, "\n\n".join(texts), Review)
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
        result = await step(agent, event)
        if isinstance(result, Stop) and result.reason == "done":
            return await self.judge(agent, result)
        if isinstance(result, Observation) and not result.is_error:
            text = result.text.partition("\n\nYour plan")[0]  # v07 adds the model's own words
            sources = sources_of(agent, event.tool, text)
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
        may_retry = self.returns < MAX_RETURNS and not over_limit(agent.usage, agent.settings)
        if report.problems and may_retry and agent.workspace.sizes():  # no files, no sources
            self.returns += 1
            return Observation("\n- ".join([f"Not finished. {ADVICE}", *report.problems]), True)
        items = [f"Unverified: {each}" for each in report.problems]
        items += [f"Not checked: {each}" for each in report.unchecked]
        if items or report.traced or any(map(outputs.DOCUMENT.search, [*self.read, *written])):
            sources = some(tracer.credits(self.read), 20) or "none"
            stop.answer += f"\n\nChecked: {report.traced:,} figure(s) traced. Sources: {sources}."
            stop.answer += "\n- ".join(["\nOpen items:", *items]) if items else ""
        return stop

    async def check(
        self, agent: Agent, tracer: Tracer, written: list[str], answer: str, report: Report
    ) -> None:
        filled = [path for path in written if agent.workspace.read(path).strip()]
        for path in filled:
            if outputs.DOCUMENT.search(path) or outputs.PROSE.search(path):
                await check_file(tracer, path, report)
        await check_answer(tracer, answer, report)
        if report.problems:  # a source that would not open may be the reason
            report.unchecked += [f"a source ({each})" for each in dict.fromkeys(tracer.failures)]
        if filled and (rules := CHECKS.search(self.owners_words)):
            await check_rules(agent, rules[2].strip(), filled, report)


def build(settings: Settings) -> Agent:
    agent = v08.build(settings)
    verifier = Verifier("\n".join(v03.owner_instructions(settings.workdir)))
    agent.state.append(verifier)
    agent.wrap(Input, verifier.begin)
    agent.wrap(Action, verifier.watch)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
