"""Finding a stage by its number. Only the one that is about to run is imported."""

import importlib
import importlib.util
import os
import signal
import sys
from typing import Any

from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.terminal import running
from mini_agent.workspace import database

STAGES = {
    "v01": "v01_agent",
    "v02": "v02_structured",
    "v03": "v03_fs_sandbox",
    "v04": "v04_doc_tools",
    "v07": "v07_planning",
    "v08": "v08_changes",
    "v09": "v09_verify",
    "v10": "v10_memory",
    "v11": "v11_remote_tools",
    "v12": "v12_durable",
}
SHELLS = {"v05": "v05_telegram", "v06": "v06_api"}  # ways to reach an agent, not agents
FULLEST = "v12" if importlib.util.find_spec("dbos") else "v11"


def stage(name: str) -> Any:
    try:
        return importlib.import_module((STAGES | SHELLS)[name])
    except ModuleNotFoundError as error:
        if name == "v12" and error.name in ("dbos", "psycopg", "sqlalchemy"):
            raise UserError(database.NEEDS_EXTRA) from error
        if name != "v06":
            raise
        fix = 'In the mini-agent folder, run: pip install ".[api]"'
        raise UserError(f"The HTTP shell needs {error.name}. {fix}") from error


def run_v01(settings: Settings, task: str | None, max_steps: str | None) -> int:
    """v01 knows only three variables, so any other model is handed to it through those."""
    from mini_agent.model.client import endpoint_of

    if settings.json or settings.show_wire or settings.sync:
        raise UserError("v01 has no --json, --show-wire or --sync. Use a later --stage.")
    v01, endpoint = stage("v01"), endpoint_of(settings)
    os.environ.update(
        AGENT_MODEL=endpoint.model, OPENAI_BASE_URL=endpoint.url, OPENAI_API_KEY=endpoint.key
    )
    if settings.model == "you":  # your prompt is in the server's thread, which Ctrl-C cannot reach
        signal.signal(signal.SIGINT, lambda *_: sys.exit(130))
    if settings.model == "you" or endpoint.provider == "local":
        v01.TIMEOUT = None  # both are slow
    running.announce(settings)
    sys.argv[1:] = ["--workdir", str(settings.workdir)]
    sys.argv += ["--max-steps", str(settings.max_steps)] if max_steps else []
    sys.argv += ["--yes"] if settings.yes else []
    sys.argv += ["--", task] if task else []
    try:
        return int(v01.main())
    except SystemExit as leaving:  # any command has been stopped; do not wait for that thread
        os._exit(int(leaving.code or 0))
