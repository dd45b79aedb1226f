"""Make memory stricter: a note is kept only if the user answers "yes"."""

import v10_memory as v10
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Observation, Step


async def ask_first(step: Step, agent: Agent, event: Action) -> Event:
    # Look for v10.Remember, and use agent.question. No answer means no.
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v10.build(settings)
    agent.wrap(Action, ask_first)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
