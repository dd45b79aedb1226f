"""The work that waits for a yes, and what the user has decided about such work before."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any

from mini_agent.checking import page
from mini_agent.checking.provenance import Check
from mini_agent.errors import UserError
from mini_agent.person.language import Voice
from mini_agent.protocols import Workspace
from mini_agent.serving.store import Task
from mini_agent.workspace import evidence, rules
from mini_agent.workspace.agentfs import Origin, digest
from mini_agent.workspace.history import ACCEPTED, DISCARDED, REMOVED, UNDID, Change, History

MAX_DECISIONS = 30


def waiting(files: Workspace, say: Voice) -> list[dict[str, Any]]:
    versions = {p: v for p, v in files.versions().items() if not files.claims.is_in_progress(p)}
    checks, origins, found = checks_of(files, list(versions)), files.store.origins(), []
    for path, version in versions.items():
        standings = {check.standing for check in checks[path]}
        notes = files.claims.of(path).get("notes", []) if path in origins else []
        entry = {"path": path, "is_new": path not in origins, "notes": list(map(say, notes))}
        entry["standing"] = next((each for each in page.STANDINGS if each in standings), "")
        found.append(entry | {"version": str(version)})  # JavaScript would round such a number
    return found


def checks_of(files: Workspace, paths: list[str]) -> dict[str, list[Check]]:
    """Only of the bytes that each file has now, from the last task that checked them."""
    writers = defaultdict[str, list[tuple[int, str]]](list)
    for task, path, after in files.store.sql("SELECT task, path, after FROM changes ORDER BY task"):
        writers[after].append((task, path))
    recorded, found = cache(lambda task: _recorded(files, task)), {}
    for path in paths:
        known = [recorded(task)[name] for task, name in writers[digest(files.read(path))]]
        found[path] = [c._replace(file=path) for c in next(filter(None, known[::-1]), [])]
    return found


def checks_of_answer(files: Workspace, task: Task) -> list[Check]:
    """The queue and the history number their tasks apart, so it is known by what it found."""
    wanted = [each for each in task.stop.get("checks", []) if not each["file"]]
    query = "SELECT id FROM tasks WHERE prompt = ? ORDER BY id DESC"
    records = (_recorded(files, number)[""] for (number,) in files.store.sql(query, task.prompt))
    return next((own for own in records if [c.for_event() for c in own] == wanted), [])


def _recorded(files: Workspace, task: int) -> dict[str, list[Check]]:
    by_file = defaultdict[str, list[Check]](list)
    for fields in files.store.get(f"{evidence.CHECKS}{task}", {"checks": []})["checks"]:
        by_file[fields[0]].append(Check(*fields))
    return by_file


def decide(files: Workspace, accept: dict[str, int], discard: dict[str, int]) -> dict[str, str]:
    """Returns the files that could not be accepted, and why. Those go on waiting."""
    history, store, changes = History(files), files.store, []
    with store.transaction():
        now = store.unsynced()
        if not (accept | discard).items() <= now.items():
            raise UserError("These files have changed since they were listed. Look at them again.")
        for path in discard:
            if (origin := store.origin(path)) and origin.is_upload and files.original(path) is None:
                raise UserError(f"The earlier version of {path} is not on record, so it must stay.")
        if discard:  # the agent's own drafts may hold the same work
            files.discard(discard | {p: now[p] for p in now.keys() - rules.offered(now).keys()})
        for path in accept:
            with suppress(OSError, UserError):  # then it cannot be written either
                changes.append(Change(path, files.original(path), files.read(path)))
        failed = files.accept(accept)
        history.record_all(ACCEPTED, [each for each in changes if each.path not in failed])
    return failed


def remove_upload(files: Workspace, path: str) -> None:
    """The history keeps it. A file of the folder's, or one with work in it, is left alone."""
    with files.store.transaction():
        origin = files.store.origin(path)
        if origin and origin.is_upload and origin.version == files.store.version(path):
            History(files).record_all(REMOVED, [Change(path, files.read(path), None)])
            files.store.remove(path)


def decisions(files: Workspace) -> list[dict[str, Any]]:
    """The latest first. Each is a task in v08's history, so v08's undo can take it back."""
    kinds = {ACCEPTED: "accepted", DISCARDED: "discarded", REMOVED: "removed"}
    rows = files.store.sql("SELECT id, substr(prompt, 1, 40), at FROM tasks ORDER BY id DESC")
    prompts = {prompt for _, prompt, _ in rows}
    worked = next((n for n, said, _ in rows if said not in kinds and UNDID not in said), 0)
    # What was brought back is waiting again, so of the undos only an acceptance's is listed.
    kinds |= {f"{UNDID}{task}": "undone" for task, prompt, _ in rows if prompt == ACCEPTED}
    return [
        {
            "id": task,
            "kind": kinds[prompt],
            "at": at,
            "paths": list(rules.offered(dict.fromkeys(History(files).paths(task), 0))),
            "is_since_last_task": task > worked,
            "is_undone": f"{UNDID}{task}" in prompts,
        }
        for task, prompt, at in [row for row in rows if row[1] in kinds][:MAX_DECISIONS]
    ]


def only_new(files: Workspace, task: int) -> list[str]:
    """Before an undo: the files of an acceptance that only added to a folder, which leaves nothing
    to put back. It reads the folder too, so that v08 refuses if the user has edited one since."""
    if files.user:
        return []
    files.pull()
    changes = History(files).changes(task) if History(files).prompt(task) == ACCEPTED else []
    return [each.path for each in changes] if all(each.before is None for each in changes) else []


def put_back(files: Workspace, task: int) -> tuple[list[str], dict[str, str]]:
    """After an undo of an acceptance: the user's own versions need no second yes. Returns its
    files, and those that could not be put back. Other work that comes back waits for review."""
    history, now = History(files), files.versions()
    for path in history.paths(task) if history.prompt(task) == REMOVED else []:
        if path in now:  # it is the user's own again
            files.store.set_origin(path, Origin(now[path], "", digest(files.read(path))))
    paths = history.paths(task) if history.prompt(task) == ACCEPTED else []
    return paths, files.accept({path: now[path] for path in paths if path in now})
