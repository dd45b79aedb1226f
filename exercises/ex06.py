"""Add a route: GET /open gives {"open": N}, the caller's open tasks, five times a minute.

加一个路由 GET /open，返回 {"open": N}，即调用者还有几个任务没结束，每分钟限五次。
把它加到 v06.routes 上，写法可以参考 v06.list_tasks；queue.store 有 open_tasks(user)。
"""

from fastapi import Request

import v06_api as v06
from mini_agent.serving import launch
from v04_doc_tools import build

# Add it to v06.routes here. v06.list_tasks is a model, and queue.store has open_tasks(user).

if __name__ == "__main__":
    launch.main(v06.serve, build, __doc__, listens=True)
