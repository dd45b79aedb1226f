"""Make memory stricter: a note is kept only if the user says yes, in English or Chinese.

让记忆更严格：用户同意了（yes、是、好），才记下这条笔记。
留意 v10.Remember 这个动作，用 agent.question 提问，用 is_yes 判断。没有回答就算不同意。
"""

import v10_memory as v10
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Action, Agent, Event, Observation, Step, is_yes


async def ask_first(step: Step, agent: Agent, event: Action) -> Event:
    # Look for v10.Remember, and use agent.question and is_yes. No answer means no.
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = v10.build(settings)
    agent.wrap(Action, ask_first)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
