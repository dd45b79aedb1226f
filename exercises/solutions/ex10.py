"""Make memory stricter: a note is kept only if the user says yes, in English or Chinese."""

import v10_memory as v10
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Observation, Step, is_yes


async def ask_first(step: Step, agent: Agent, event: Action) -> Event:
    if isinstance(event.tool, v10.Remember):
        answer = await agent.question(f"Remember this? {event.tool.note}", ["yes", "no"])
        if not is_yes(answer):
            return Observation("The user does not want this kept.", is_error=True)
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v10.build(settings)
    agent.wrap(Action, ask_first)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
