import v02_structured as v02
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Observation, RunCommand, Step


async def no_commands(step: Step, agent: Agent, event: Action) -> Event:
    if isinstance(event.tool, RunCommand):
        return Observation("Commands are not allowed. Use another tool.", is_error=True)
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v02.build(settings)
    agent.wrap(Action, no_commands)
    return agent


if __name__ == "__main__":
    terminal.main(build, "v02, with no shell commands.")
