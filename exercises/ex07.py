"""Wrap a step: refuse a plan that has two items in the state "doing".

写一个包装函数：计划里有两项同时是 "doing"，就拒绝它。
要拒绝，就返回 is_error=True 的 Observation，不要调用 step。
"""

import v07_planning as v07
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Observation, Step


async def one_at_a_time(step: Step, agent: Agent, event: Action) -> Event:
    # To refuse, return an Observation with is_error=True, and do not call the step.
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v07.build(settings)
    agent.wrap(Action, one_at_a_time)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
