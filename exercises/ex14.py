"""Add a tool that gets a second opinion: a sub-agent tests one claim against one file.

加一个“请别人再看一眼”的工具：让子智能体对照一个文件，核实一句话。
用 v14.sub_agent 造出子智能体，一直运行到 Stop。你不交代的事，它一概不知道。
"""

import v14_delegate as v14
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Agent, Stop, Tool


class SecondOpinion(Tool):
    """Have a fresh reader say whether a file supports a claim."""

    path: str
    claim: str

    async def run(self, agent: Agent) -> str:
        # Make a child with v14.sub_agent, and run it to its Stop. It knows only what you tell it.
        return "No opinion."


def build(settings: Settings) -> Agent:
    agent = v14.build(settings)
    agent.tools.append(SecondOpinion)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
