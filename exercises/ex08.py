"""Add a command: /before PATH shows a text file as it was before the last task changed it.

加一个命令 /before PATH，显示一个文本文件被上一个任务改动之前的内容。
可以用 history.last_task_with_changes 和 history.changes。
"""

import v08_changes as v08
from mini_agent import terminal
from mini_agent.settings import Settings
from mini_agent.workspace.history import History
from v02_structured import Agent


def build(settings: Settings) -> Agent:
    agent = v08.build(settings)
    history = History(agent.workspace)

    async def before(path: str) -> str:
        # See history.last_task_with_changes and history.changes.
        return f"Task {history.last_task_with_changes()} replaced no {path}."

    agent.commands["before"] = before
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
