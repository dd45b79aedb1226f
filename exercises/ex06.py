"""Add a route: GET /open gives {"open": N}, the caller's open tasks, five times a minute."""

from fastapi import Request

import v06_api as v06
from mini_agent.serving import launch
from v04_doc_tools import build

# Add it to v06.routes here. v06.list_tasks is a model, and queue.store has open_tasks(user).

if __name__ == "__main__":
    launch.main(v06.serve, build, __doc__, listens=True)
