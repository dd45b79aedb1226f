"""Add a tool: total(path, column), which adds up a column of a CSV file by SQL.

加一个工具 total(path, column)，用 SQL 给 CSV 文件的某一列求和。
请用 v04.run_query。表名和列名里可能有空格，用 quote 处理一下。
"""

import v04_doc_tools as v04
from mini_agent import terminal
from mini_agent.settings import Settings
from mini_agent.tables.catalogue import quote
from v02_structured import Agent, Tool


class Total(Tool):
    """Add up one column of a table."""

    path: str
    column: str

    async def run(self, agent: Agent) -> str:
        # Use v04.run_query. A name may hold spaces: quote makes it safe.
        return "This is for you to write."


def build(settings: Settings) -> Agent:
    agent = v04.build(settings)
    agent.tools.append(Total)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
