"""Add a check: an answer goes back to the model unless it names each file that is new.

加一项检查：回答必须提到每个新文件，否则退回给模型。
留意 Finish 这个动作。还没写到磁盘上的文件都在 agent.workspace.versions() 里。
"""

import v09_verify as v09
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Finish, Observation, Step


async def names_its_files(step: Step, agent: Agent, event: Action) -> Event:
    # Look for Finish. agent.workspace.versions() has the files that are not on disk yet.
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v09.build(settings)
    agent.wrap(Action, names_its_files)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
