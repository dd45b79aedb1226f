"""Add a tool: copy_file(source, target). It must never replace a file."""

import v03_fs_sandbox as v03
from mini_agent import terminal
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from v02_structured import Agent, Tool


class CopyFile(Tool):
    """Copy a file to a new name."""

    source: str
    target: str

    async def run(self, agent: Agent) -> str:
        if agent.workspace.check(self.target) in agent.workspace.sizes():
            raise UserError(f"{self.target} exists. Choose another name.")
        agent.workspace.write(self.target, agent.workspace.read(self.source))
        return f"Wrote {self.target}."


def build(settings: Settings) -> Agent:
    agent = v03.build(settings)
    agent.tools.append(CopyFile)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
