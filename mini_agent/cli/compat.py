"""Released functions and methods whose job has moved or gone, written over today's code.

`old_names` attaches each to its old place. Nothing of ours calls them. They are in this room
because some need a stage.
"""

from functools import partial
from pathlib import Path
from typing import Any

from mini_agent.cli import old_checks
from mini_agent.cli.stages import stage
from mini_agent.documents import cloud
from mini_agent.model.budget import Budget
from mini_agent.protocols import Agent, Build, Source, Usage
from mini_agent.serving import rates
from mini_agent.serving.queue import TaskQueue
from mini_agent.serving.runner import PlainRunner
from mini_agent.settings import Location, Settings
from mini_agent.workspace import textfiles
from mini_agent.workspace.agentfs import AgentFS
from mini_agent.workspace.claims import Claims
from mini_agent.workspace.history import History

numbers = old_checks.in_result  # it was in `checking.queries`


def over_limit(usage: Usage, settings: Settings) -> Any:
    """Now `agent.budget.exceeded()`."""
    limit = Budget(settings, usage).exceeded()
    return limit and stage("v02").Stop(*limit)


def catch_up(
    store: AgentFS, folder: Path, stamps: dict[str, str], skipped: dict[str, str]
) -> list[str]:
    """Now `Sandbox.pull`."""
    sandbox = object.__new__(stage("v03").Sandbox)
    vars(sandbox).update(
        claims=Claims(store, folder),
        store=store,
        folder=folder,
        skipped=skipped,
        scan=lambda: stamps,
    )
    return list(sandbox.pull())


def grep(database: Location, paths: list[str], pattern: str) -> str:
    return textfiles.search(database, paths, pattern)[0]


def is_for_cloud(agent: Agent, path: str) -> bool:
    wanted = cloud.wants(agent.settings, path, agent.workspace.read(path))
    return wanted and not History(agent.workspace).is_agents(path)


def sources_of(agent: Agent, tool: Any, result: str) -> list[Source]:
    """What each tool now declares in its own result."""
    v02, v03, v04 = stage("v02"), stage("v03"), stage("v04")
    check = agent.workspace.check
    if isinstance(tool, v02.AskUser):
        return [old_checks.told("your words", result)]
    if isinstance(tool, v03.Grep):
        return [Source("file", [path]) for path in agent.workspace.sizes() if f"{path}:" in result]
    if isinstance(tool, v03.ReadFile | v03.EditFile | v04.Reader):
        path = check(tool.path)
        is_told = isinstance(tool, v04.Reader) and is_for_cloud(agent, path)
        return [Source("file", [path]), *[old_checks.told(path, result)] * is_told]
    if isinstance(tool, v04.Query | v04.Writer):
        paths = [check(path) for path in tool.paths or []]
        return [Source("file", [path]) for path in paths] + computed(agent, tool, paths)
    return [old_checks.told(tool.tool_name(), result, echo=tool.model_dump_json())]


def computed(agent: Agent, tool: Any, paths: list[str]) -> list[Source]:
    arguments = tool.model_dump()
    path = agent.workspace.check(arguments.get("path", "."))
    found = old_checks.sources(arguments | {"path": path, "paths": paths})[len(paths) :]
    return [Source("file", [path])] * isinstance(tool, stage("v04").EditXlsx) + found


class OldAgent:
    @property
    def clock(self: Any) -> Any:
        return self.budget.clock


class OldRecorder:
    def write(self: Any, path: str, data: bytes) -> None:
        """It stood in for the sandbox's. Now `workspace.wrap(recorder.record)`."""
        with self.sandbox.wrap(self.record):
            type(self.sandbox).write(self.sandbox, path, data)


class OldJournal:
    def begin(self: Any, step: int) -> bool:
        return bool(stage("v12").roll_back(self, step))


class OldSharedStore:
    def admit(self: Any, caller: str, count: int) -> float:
        return rates.admit(self, caller, count)


class OldTaskQueue:
    def admit(self: Any, user: str, route: str, count: int) -> float:
        return rates.admit(self.store, f"{user} {route}", count)

    def fail(self: Any, task_id: str, why: str) -> None:
        self.runner.fail(task_id, why)

    def job(self: Any, task_id: str) -> Any:
        return self.runner.job(task_id)


class Queue(TaskQueue):
    """Now v05's `open_queue`."""

    def __init__(self, build: Build, settings: Settings, name: str) -> None:
        super().__init__(build, settings, name, partial(PlainRunner, stage("v05").run_task))

    def __getattr__(self, name: str) -> Any:
        """The scheduler's attributes are the runner's now."""
        return getattr(vars(self).get("runner"), name)


class DurableQueue(Queue):
    """Now v12's `Queue`."""

    def __init__(self, workflow: Any, build: Build, settings: Settings, name: str) -> None:
        from mini_agent.durable.runner import DurableRunner

        TaskQueue.__init__(self, build, settings, name, partial(DurableRunner, workflow))
