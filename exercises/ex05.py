"""Add a command for the user: /size, which answers as in "2 file(s), 30 bytes".

The terminal and the Telegram shell both offer whatever is in agent.commands.

给用户加一个命令 /size，回复形如 "2 file(s), 30 bytes"。
agent.commands 里的命令，在终端和 Telegram 里都能用。
命令是一个 async 函数，收到参数，返回回复。文件大小见 agent.workspace.sizes()。
"""

import v04_doc_tools as v04
from mini_agent import terminal
from mini_agent.settings import Settings
from v02_structured import Agent


def build(settings: Settings) -> Agent:
    agent = v04.build(settings)
    # A command is an async function from its argument to a reply. See agent.workspace.sizes().
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
