"""Add a route: GET /open gives {"open": N}, the caller's open tasks, five times a minute."""

from fastapi import Request

import v06_api as v06
from mini_agent.serving import launch
from v04_doc_tools import build


@v06.routes.get("/open", dependencies=v06.per_minute(5))
async def count_open(request: Request) -> dict[str, int]:
    queue, user = v06.caller(request)
    return {"open": len(queue.store.open_tasks(user))}


if __name__ == "__main__":
    launch.main(v06.serve, build, __doc__, listens=True)
