"""Taking work that the user has declined out of the sandbox."""

from contextlib import suppress

from mini_agent.errors import UserError
from mini_agent.protocols import Workspace
from mini_agent.workspace import disk, rules
from mini_agent.workspace.agentfs import digest
from mini_agent.workspace.history import Change, History


def discard(sandbox: Workspace, declined: dict[str, int]) -> bool:
    """Put these versions back to what the disk has. True if an undo can bring them back."""
    store, history, changes = sandbox.store, History(sandbox), []
    with store.transaction():
        unsynced = store.unsynced()
        drafts = unsynced.keys() - rules.offered(unsynced).keys()  # they may hold the same work
        paths = [path for path, version in declined.items() if unsynced.get(path) == version]
        for path in [*paths, *filter(sandbox.claims.is_ours, drafts)]:
            sandbox.claims.displace(path)
            changes.append(Change(path, store.read(path), _put_back(sandbox, path)))
        recorded = [each for each in changes if history.has_written(each.path, each.before)]
        if recorded:
            task = history.begin("the owner", "discard what was declined")
            for change in recorded:
                history.record(task, change)
    return bool(recorded)


def _put_back(sandbox: Workspace, path: str) -> bytes | None:
    """A file that has changed on disk is left for the next task to import."""
    store, theirs = sandbox.store, None
    with suppress(OSError, UserError):
        theirs = disk.read(sandbox.folder, path)
    origin = store.origin(path)
    if origin and theirs is not None and origin.digest == digest(theirs):
        store.set_origin(path, origin._replace(version=store.write(path, theirs)))
        return theirs
    store.remove(path)
    return None
