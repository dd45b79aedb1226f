"""v08: what did it do to my files? A list of names is no answer, and there is no way back.

So every write keeps the version that it replaces, and every tool call is logged. The user
gets diff, undo and log. They are commands, not tools, so the model cannot touch its record.

Try it: mini-agent demo --stage v08
"""

import json
import time
from dataclasses import dataclass

import v07_planning as v07
from mini_agent import terminal
from mini_agent.documents import diffs
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.protocols import Workspace, Write
from mini_agent.settings import Settings
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import Change, History
from v02_structured import Action, Agent, Event, Input, Step


@dataclass
class Recorder:
    task: int = 0  # its number in the history

    def __init__(self, sandbox: Workspace, settings: Settings) -> None:
        self.sandbox, self.settings, self.history = sandbox, settings, History(sandbox)

    async def begin(self, step: Step, agent: Agent, event: Input) -> Event:
        self.task = self.history.begin(self.settings.who, self.settings.redact(event.task))
        return await step(agent, event)

    def record(self, write: Write, path: str, data: bytes) -> None:
        """Wraps every write, inside its transaction, so none can escape the record."""
        before = self.sandbox.store.read(path)
        write(path, data)
        if self.task:  # an upload belongs to no task
            self.history.record(self.task, Change(path, before, data))

    async def audit(self, step: Step, agent: Agent, event: Action, by: str = "") -> Event:
        """The call is logged before it runs, so one that never returns is on record too."""
        given = event.tool.model_dump(mode="json", exclude_none=True)
        arguments = self.settings.redact(json.dumps(given))
        call = self.history.start_call(self.task, by + event.tool.tool_name(), arguments)
        started = time.monotonic()
        outcome = {"text": "Interrupted, or paused for an answer.", "is_error": True}
        try:
            result = await step(agent, event)
            outcome = result.to_dict()
            return result
        finally:
            text = self.settings.redact(str(outcome.get("text") or outcome.get("reason", "")))
            self.history.end_call(
                call, text, bool(outcome.get("is_error")), time.monotonic() - started
            )

    async def diff(self, argument: str) -> str:
        """Show what a task changed."""
        task, changes = self.changes_of(argument)
        parts = [await isolated(diffs.describe, *each, seconds=120) for each in changes]
        return "\n\n".join([f"Task {task}:", *parts])

    async def undo(self, argument: str) -> str:
        """Put back what a task replaced. This is recorded as a task, so it can be undone too."""
        store, lines = self.sandbox.store, []
        with store.transaction():
            task, changes = self.changes_of(argument)
            undoing = self.history.begin(self.settings.who, f"undo task {task}")
            for path, before, after in changes:
                if (now := store.read(path)) not in (before, after, None):
                    raise UserError(f"{path} has changed since task {task}, so nothing was undone.")
                self.history.record(undoing, Change(path, now, before))
                lines.append(self.put_back(path, before))
        return "\n".join([f"Undid task {task}. Undo again to take that back.", *lines])

    def put_back(self, path: str, data: bytes | None) -> str:
        store = self.sandbox.store
        origin = store.origin(path)
        self.sandbox.claims.displace(path)
        if data is not None:
            version = store.write(path, data)
            if origin and origin.digest == digest(data):  # the disk never saw the change
                store.set_origin(path, origin._replace(version=version))
            return f"Restored {path}."
        if store.read(path) is not None:
            store.remove(path)
        if origin and not self.settings.user:
            return f"{path} is new, and already on disk. Delete it there: we never do."
        return f"Removed {path}."

    async def log(self, argument: str) -> str:
        return self.history.log(number(argument) if argument else None)

    async def prune(self, argument: str) -> str:
        """Only for the owner, through `mini-agent files`: a served user cannot erase their log."""
        count = self.history.prune(keep=number(argument))
        return f"Forgot {count} task(s). The files are as they were."

    def changes_of(self, argument: str) -> tuple[int, list[Change]]:
        task = number(argument) if argument else self.history.last_task_with_changes()
        if not (changes := self.history.changes(task)):
            raise UserError("No change is on record for that. The log lists the tasks.")
        return task, changes


def number(argument: str) -> int:
    if not (argument.isdecimal() and len(argument) < 10):
        raise UserError(f"Give a number, not {argument!r}.")
    return int(argument)


def build(settings: Settings) -> Agent:
    agent = v07.build(settings)
    recorder = Recorder(agent.workspace, settings)
    agent.workspace.wrap(recorder.record)
    agent.state.append(recorder)
    agent.wrap(Input, recorder.begin)
    agent.wrap(Action, recorder.audit)
    agent.commands |= {"diff": recorder.diff, "undo": recorder.undo, "log": recorder.log}
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
