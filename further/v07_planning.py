"""v07: on a long task a model drifts, and declares victory with half the work undone.

So it writes a plan that the user can watch. The tool itself does nothing. The work is done by
a wrapper, which recalls the plan when it has gone stale and holds the model to it at the end.

Try it: mini-agent demo --stage v07
"""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

import v04_doc_tools as v04
from mini_agent import terminal
from mini_agent.settings import Settings
from mini_agent.terminal import plans
from v02_structured import Action, Agent, Event, Finish, Input, Observation, Step, Stop, Tool

STALE_AFTER = 6  # actions since the model last saw its plan


class Item(BaseModel):
    text: str = Field(max_length=120)
    state: Literal["todo", "doing", "done", "dropped"] = "todo"


class Plan(Tool):
    """Set the whole plan, and again whenever an item's state changes. Use it for a task of
    three parts or more, and not for a simple one."""

    items: list[Item] = Field(max_length=25)

    async def run(self, agent: Agent) -> str:
        return f"The plan has {len(self.open_items())} open item(s)."

    def open_items(self) -> list[str]:
        return [item.text for item in self.items if item.state in ("todo", "doing")]

    def __str__(self) -> str:
        return plans.render(self.model_dump()["items"])


@dataclass
class Planner:
    plan: Plan = field(default_factory=lambda: Plan(items=[]))
    age: int = 0
    was_sent_back: bool = False

    async def reset(self, step: Step, agent: Agent, event: Input) -> Event:
        self.plan, self.age, self.was_sent_back = Plan(items=[]), 0, False
        return await step(agent, event)

    async def follow(self, step: Step, agent: Agent, event: Action) -> Event:
        self.age += 1
        if isinstance(event.tool, Plan):
            self.plan, self.age = event.tool, 0
        unfinished = self.plan.open_items()
        if isinstance(event.tool, Finish) and unfinished and not self.was_sent_back:
            self.was_sent_back = True  # only once: the model may have a good reason
            advice = "Do them, or update the plan, before you finish"
            return Observation(f"The plan has open items. {advice}:\n{self.plan}", is_error=True)
        result = await step(agent, event)
        if isinstance(result, Stop) and unfinished:
            result.answer += f"\n\nNot marked as done: {'; '.join(unfinished)}"
        if isinstance(result, Observation) and unfinished and self.age >= STALE_AFTER:
            # It goes at the end, where a model attends most, and the history still only grows.
            result.reminders.append(f"Your plan, in case it needs updating:\n{self.plan}")
            self.age = 0
        return result


def build(settings: Settings) -> Agent:
    agent, planner = v04.build(settings), Planner()
    agent.tools.append(Plan)
    agent.state.append(planner)
    agent.wrap(Input, planner.reset)
    agent.wrap(Action, planner.follow)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
