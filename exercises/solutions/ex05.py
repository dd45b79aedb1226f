"""Add a command for the user: /size, which answers as in "2 file(s), 30 bytes".

The terminal and the Telegram shell both offer whatever is in agent.commands.
"""

import v04_doc_tools as v04
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Agent


def build(settings: Settings) -> Agent:
    agent = v04.build(settings)

    async def size(argument: str) -> str:
        sizes = agent.workspace.sizes()
        return f"{len(sizes)} file(s), {sum(sizes.values())} bytes"

    agent.commands["size"] = size
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
