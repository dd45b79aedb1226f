"""Finding a stage by its number. Only the one that is about to run is imported."""

import importlib
import importlib.util
from typing import Any

from mini_agent.errors import UserError
from mini_agent.protocols import Build
from mini_agent.settings import Settings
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
    "v13": "v13_editing",
    "v14": "v14_delegate",
    "v15": "v15_code",
}
SHELLS = {"v05": "v05_telegram", "v06": "v06_api"}  # ways to reach an agent, not agents
FULLEST = max(STAGES)


def usual(settings: Settings) -> str:
    """A model that runs on this computer is too small to write code well."""
    return "v14" if settings.model.partition(":")[0] == "local" else FULLEST


def stage(name: str) -> Any:
    try:
        return importlib.import_module((STAGES | SHELLS)[name])
    except ModuleNotFoundError as error:
        if name == "v12" and error.name in ("dbos", "psycopg", "sqlalchemy"):
            raise UserError(database.NEEDS_EXTRA) from error
        raise


def is_durable(name: str) -> bool:
    """The stages after v12 do not need its extra, and use it where it is installed."""
    return name == "v12" or name > "v12" and importlib.util.find_spec("dbos") is not None


def builder(name: str) -> Build:
    build: Build = stage(name).build
    if name == "v12" or not is_durable(name):
        return build
    durable = stage("v12").durable
    return lambda settings: durable(build(settings))
