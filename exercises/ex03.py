"""Add a tool: copy_file(source, target). It must never replace a file.

加一个工具 copy_file(source, target)，它绝不能覆盖已有的文件。
写出这个类，再到 build 里注册。agent.workspace 有 read、write、check 和 sizes；
要拒绝，就抛出 UserError。
"""

import v03_fs_sandbox as v03
from mini_agent import terminal
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from v02_structured import Agent, Tool

# Write the class here. agent.workspace has read, write, check and sizes; raise UserError to refuse.


def build(settings: Settings) -> Agent:
    agent = v03.build(settings)
    # Register it here.
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
