"""v09: "done" is only a claim. A model that miscopies a total reports it as calmly as a true one.

So `finish` is checked before it is believed. Code finds where each figure came from:

    computed    a query over the sources put it there
    matched     the model typed it, and it agrees with something that the model was shown
    unverified  all else: it goes back to the model, and if it stays, the user is told

Code cannot tell whether a figure is said of the right thing. A second model call judges that.

Try it: mini-agent demo --stage v09
"""

import re
from dataclasses import dataclass, field

import v08_changes as v08
from mini_agent import old_evidence, terminal
from mini_agent.checking import meaning, page
from mini_agent.checking.facts import Shown
from mini_agent.checking.figure_tracer import Tracer
from mini_agent.checking.report import Report
from mini_agent.checking.tool_call import Call
from mini_agent.errors import UserError
from mini_agent.model.consulting import consult
from mini_agent.model.providers import ProviderError
from mini_agent.processes import in_thread
from mini_agent.settings import Settings
from mini_agent.text import language_of
from mini_agent.workspace import evidence
from mini_agent.workspace.disk_scan import owner_instructions
from mini_agent.workspace.history import History
from v02_structured import Action, Agent, Event, Finish, Input, Observation, Step, Stop

MAX_RETURNS = 2  # a model that has failed twice will not be put right by a third telling
CHECKS = re.compile(r"^(#+) *Checks:?\s*$(.*?)(?=^(?!\1#)#+ |\Z)", re.I | re.M | re.S)
ADVICE = """Fix these first. Get each figure from the user's files with {{SELECT ...}} or the \
query tool, or leave it out. A number that you typed is no source, in SQL or in a file."""
DOUBTS = "A second reader doubts these. Fix what is wrong. If they are right, finish as before."


@dataclass
class Verifier:
    owners_words: str
    before: dict[str, int] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)
    returns: int = 0
    has_objected: bool = False
    language: str = ""

    async def begin(self, step: Step, agent: Agent, event: Input) -> Event:
        self.before, self.read = agent.workspace.versions(), set()
        self.returns, self.has_objected = 0, False
        self.language = agent.settings.lang or language_of(event.task) or self.language
        await old_evidence.upgrade(agent.workspace)
        words = {"AGENTS.md": self.owners_words, "your words": agent.settings.redact(event.task)}
        try:
            return await step(agent, event)  # in which v08 numbers the task
        finally:  # even if it is stopped, for the next task may be "go on"
            for who, text in words.items():
                shown = Shown([who], text)._asdict()
                evidence.add_shown(agent.workspace.store, task_of(agent), shown)

    async def watch(self, step: Step, agent: Agent, event: Action) -> Event:
        """Note what each call showed the model, what the model typed, and which queries ran."""
        with Call(agent, event.tool, task_of(agent)) as call:
            result = await step(agent, event)
        if isinstance(result, Stop) and isinstance(event.tool, Finish):
            tracer = Tracer(agent.workspace, await call.draft(event.tool.answer))
            return await self.judge(agent, result, tracer)
        if isinstance(result, Observation) and not result.is_error:
            self.read |= await call.record(result.text, result.sources)
        return result

    async def judge(self, agent: Agent, stop: Stop, tracer: Tracer | None = None) -> Event:
        versions = agent.workspace.versions()
        written = sorted(path for path in versions if versions[path] != self.before.get(path))
        tracer, report = tracer or Tracer(agent.workspace), Report()
        try:
            await self.check(agent, tracer, written, stop.answer, report)
        except Exception as error:  # a fault of ours must not cost the user their result
            report.unchecked.append(f"the result ({type(error).__name__}: {error})")
        may_retry = self.returns < MAX_RETURNS and not agent.budget.exceeded()
        if report.problems() and may_retry and agent.workspace.sizes():  # no files, no sources
            self.returns += 1
            return Observation("\n- ".join([f"Not finished. {ADVICE}", *report.problems()]), True)
        await self.ask_about_meaning(agent, written, stop.answer, report)
        if report.objections and not self.has_objected and not agent.budget.exceeded():
            self.has_objected = True  # a model can be wrong too, so it objects only once
            return Observation("\n- ".join([f"Not finished. {DOUBTS}", *report.objections]), True)
        cited = {name for check in report.checks for name in check.names}
        sources = await in_thread(tracer.credits, self.read | cited)
        stop.answer += report.summary(sources, self.language)
        stop.checks = [check.for_event() for check in report.checks]
        evidence.add_checks(agent.workspace.store, task_of(agent), report.checks, self.language)
        return stop

    async def check(
        self, agent: Agent, tracer: Tracer, written: list[str], answer: str, report: Report
    ) -> None:
        for path in written:
            await check_file(tracer, path, report)
        await check_answer(tracer, answer, report)

    async def ask_about_meaning(
        self, agent: Agent, written: list[str], answer: str, report: Report
    ) -> None:
        """A fresh context sees each sentence beside its evidence, and not the author's excuses."""
        rules = CHECKS.search(self.owners_words)
        question = meaning.Question(History(agent.workspace).prompt(task_of(agent)), report)
        if not rules and not (question.items and agent.settings.checks_meaning):
            return
        task, text = meaning.TASK, question.text
        try:
            if rules:
                task += f"\nThe owner's rules:\n{rules[2].strip()}"
                text += await meaning.starts_of(agent.workspace, written, answer, report)
            review = await consult(agent, task, text, meaning.Review, tries=1)
            question.note(review)
            report.objections += [f"AGENTS.md: {rule}" for rule in review.broken_rules if rules]
        except (UserError, ProviderError) as error:
            what = "meaning, and the rules in AGENTS.md" if rules else "meaning"
            report.unchecked.append(f"{what} ({error})")


async def check_file(tracer: Tracer, path: str, report: Report) -> None:
    report.add(await tracer.in_written(path))


async def check_answer(tracer: Tracer, answer: str, report: Report) -> None:
    report.add(await tracer.in_answer(answer))


def task_of(agent: Agent) -> int:
    """This task's number in v08's history."""
    return next(each.task for each in agent.state if isinstance(each, v08.Recorder))


def build(settings: Settings) -> Agent:
    agent = v08.build(settings)
    verifier = Verifier("\n".join(owner_instructions(settings.workdir)))
    agent.state.append(verifier)
    agent.wrap(Input, verifier.begin)
    agent.wrap(Action, verifier.watch)
    agent.commands["sources"] = lambda task: in_thread(page.write, agent.workspace, task)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
