"""Fail with the way forward: when `edit_file` cannot find `old`, quote the nearest line.

报错也要指条路：`edit_file` 找不到 `old` 时，引出文件里最接近的那一行。
可以用 difflib.get_close_matches(word, possibilities, n=1)；
它也可能一行都找不到，这时就建议模型用 read_file。
"""

import v03_fs_sandbox as v03
import v13_editing as v13
from mini_agent import terminal
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from v02_structured import Agent


class EditFile(v03.EditFile):
    """Replace `old`, which must occur exactly once in the file, with `new`."""

    async def run(self, agent: Agent) -> str:
        text = agent.workspace.read(self.path).decode()
        if self.old not in text:
            # Try difflib.get_close_matches(word, possibilities, n=1), which may find nothing.
            raise UserError("Not found.")
        return await super().run(agent)


def build(settings: Settings) -> Agent:
    agent = v13.build(settings)
    agent.tools[agent.tools.index(v03.EditFile)] = EditFile
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
