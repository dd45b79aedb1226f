"""Add a budget: a task that tries a third write_file stops, with the reason "budget".

加一条预算：任务第三次调用 write_file 时就停下，原因是 "budget"。
补全两个包装函数：reset 在每个任务开始时把计数清零；
spend 在 event.tool 运行之前计数，超了就改为返回 Stop。
"""

import v02_structured as v02
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Input, Step, Stop

MAX_WRITES = 2


class WriteBudget:
    def __init__(self) -> None:
        self.writes = 0

    async def reset(self, step: Step, agent: Agent, event: Input) -> Event:
        # Each task gets a new budget.
        return await step(agent, event)

    async def spend(self, step: Step, agent: Agent, event: Action) -> Event:
        # event.tool is about to run. Return a Stop instead if it is one write too many.
        return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v02.build(settings)
    budget = WriteBudget()
    agent.wrap(Input, budget.reset)
    agent.wrap(Action, budget.spend)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
