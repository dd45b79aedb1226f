"""v14: twenty contracts do not fit in one context, and each needs several steps of its own.

So `delegate` gives each file to a sub-agent. That is the same loop, with an empty context and
tools that only read. What it read is thrown away, and only its answer comes back.

Try it: mini-agent demo --stage v14
"""

import datetime
from dataclasses import dataclass, field, replace
from functools import partial

import v02_structured as v02
import v03_fs_sandbox as v03
import v04_doc_tools as v04
import v08_changes as v08
import v09_verify as v09
import v10_memory as v10
import v13_editing as v13
from mini_agent import terminal
from mini_agent.checking.facts import Shown
from mini_agent.checking.figure_tracer import Tracer
from mini_agent.checking.report import Report
from mini_agent.checking.tool_call import Call
from mini_agent.documents import paid, paths, subagents
from mini_agent.documents.citations import Answer
from mini_agent.errors import UserError
from mini_agent.model import fanning
from mini_agent.sandbox import OneFile
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Input, Observation, Step, Stop, Tool

MAX_STEPS = 12  # for one sub-agent
INSTRUCTIONS = """\
You have one file, and can only read it. In a long one, grep first, and then parse those pages.
Follow its cross-references. Give only figures that it states, each with its page.
If it does not say, finish with that. Another agent sees your answer, and nothing else of yours."""


class Delegate(Tool):
    """Give each of many long files to a sub-agent that only reads, and get their short answers.
    Use it when each file needs several steps. It sees only `task`, so say all that it needs."""

    task: str
    paths: list[str]

    async def run(self, agent: Agent) -> str:
        names = await paths.expand(agent.workspace, self.paths)
        room = subagents.room_for_each(names)  # characters, so that all the answers fit

        async def once(path: str) -> Answer:
            """An answer is stored as it comes, so after a crash only the rest are asked for."""
            brief = f"{self.task}\n\nThe file is {path}. Answer in at most {room} characters."
            brief += f" Today is {datetime.date.today()}."
            data, who = await paths.fetch(agent.workspace, path), agent.settings.model + brief
            return await paid.kept(agent, self, data, who, lambda: ask(agent, path, brief))

        return subagents.table(await fanning.each(agent, names, once, by_name=True), room)


async def ask(parent: Agent, path: str, brief: str) -> Answer:
    child, witness = sub_agent(parent, path), Witness()
    child.wrap(Action, witness.watch)
    *_, stop = [event async for event in child.run(brief)]
    assert isinstance(stop, Stop)
    if stop.reason != "done":
        raise UserError(f"It stopped ({stop.reason}). {stop.answer}")
    return Answer(stop.answer, {"problem": "; ".join(witness.problems)})


def sub_agent(parent: Agent, path: str) -> Agent:
    """It is run inside the parent's step, and so spends its budget and is cancelled with it."""
    settings = replace(parent.settings, max_steps=min(MAX_STEPS, parent.settings.max_steps))
    child = Agent(settings, [], OneFile(parent.workspace, path))
    child.tools = [v03.ReadFile, v04.Parse, v04.Grep, v04.Query, v04.Finish]
    child.instructions = [v02.INSTRUCTIONS, INSTRUCTIONS]
    child.model, child.notify = parent.model, parent.notify
    for part in parent.state:
        if isinstance(part, v08.Recorder):
            child.wrap(Action, partial(part.audit, by=f"[{path}] "))
        if isinstance(part, v10.Compactor):
            child.wrap(Input, (compactor := v10.Compactor(part.budget)).fit)
            child.wrap(Observation, compactor.fit)
    return child


@dataclass
class Witness:
    """v09's check, against only what this sub-agent was shown."""

    shown: list[Shown] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    async def watch(self, step: Step, child: Agent, event: Action) -> Event:
        with Call(child, event.tool, 0, self.shown) as call:
            result = await step(child, event)
        if isinstance(result, Observation) and not result.is_error:
            await call.record(result.text, result.sources)
        if isinstance(result, Stop) and isinstance(event.tool, v02.Finish):
            tracer = Tracer(child.workspace, await call.draft(event.tool.answer), self.shown)
            await v09.check_answer(tracer, result.answer, report := Report())
            was_sent_back, self.problems = bool(self.problems), report.problems()
            if self.problems and not was_sent_back:
                return Observation("\n- ".join(["Not finished. Fix these:", *self.problems]), True)
        return result


def build(settings: Settings) -> Agent:
    agent = v13.build(settings)
    agent.tools.append(Delegate)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
