"""Bringing a sandbox up to date with its folder, without losing either side's work."""

import re
from pathlib import Path

from mini_agent import disk
from mini_agent.agentfs import AgentFS, Origin, digest
from mini_agent.errors import UserError

PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")  # a credential under any name


def catch_up(
    store: AgentFS, folder: Path, stamps: dict[str, str], skipped: dict[str, str]
) -> list[str]:
    """Import each file whose stamp is new. Returns notices; adds failures to `skipped`."""
    notices = []
    with store.transaction():
        origins, unsynced = store.origins(), store.unsynced()
        for path in origins.keys() - stamps.keys() - unsynced.keys():
            store.remove(path)  # the user deleted it, so its numbers must not be used again
        for path, stamp in stamps.items():
            origin = origins.get(path)
            if origin and origin.stamp == stamp:
                continue
            try:
                data = _read(folder / path)
                if origin and origin.digest == digest(data):  # touched, but not changed
                    store.set_origin(path, origin._replace(stamp=stamp))
                    continue
                if path in unsynced and (ours := store.read(path) or b"") != data:
                    copy = store.free_name(path, "agent's copy")
                    store.write(copy, ours)
                    notices.append(f"{path} changed on disk too. The agent's version is {copy}.")
                store.set_origin(path, Origin(store.write(path, data), stamp, digest(data)))
            except (OSError, UserError) as error:
                skipped[path] = disk.reason(error)
                if origin and path not in unsynced:
                    store.remove(path)
    reasons = [f"Not imported: {path}: {why}." for path, why in skipped.items()]
    if len(reasons) > 5:
        reasons[5:] = [f"{len(reasons) - 5} more were not imported; `mini-agent files ls` has all."]
    return notices + reasons


def _read(path: Path) -> bytes:
    data = path.read_bytes()
    if PRIVATE_KEY.search(data[:8192]):
        raise UserError("it holds a private key")
    return data
