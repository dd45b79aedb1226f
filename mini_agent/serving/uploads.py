"""Giving an uploaded file a safe name in the sandbox, without losing one that is there."""

import itertools
import re
from pathlib import PurePosixPath

from mini_agent.errors import UserError
from mini_agent.protocols import Workspace
from mini_agent.workspace import rules
from mini_agent.workspace.agentfs import Origin, digest

MAX_STEM = 150  # bytes


def save(sandbox: Workspace, name: str, data: bytes, in_use: list[str] | None) -> str:
    """Returns the path. A file already there becomes "NAME (earlier)", unless it is `in_use`
    (None: any may be); then it is the new file that takes another name, "NAME (2)"."""
    name = re.split(r"[/\\]", name)[-1]  # the sender chose it, so it may be a path, or empty
    sandbox.check(f"downloads/{name.rstrip('.')}")  # before tidying disguises a credential
    if secret := rules.secret_in(data):
        raise UserError(f"That file holds {secret}, so it was not kept.")
    if not sandbox.user:  # beside a folder, whose files keep their names
        sandbox.pull()
        if in_use is not None:
            sent = {path for path, origin in sandbox.store.origins().items() if origin.is_upload}
            in_use = [*in_use, *sandbox.versions(), *sandbox.sizes().keys() - sent]
        for path in sandbox.sizes():  # a second copy would be counted twice
            if PurePosixPath(path).name == name and sandbox.store.read(path) == data:
                return path
    store, wanted = sandbox.store, PurePosixPath("downloads", _tidy(name))
    others = (wanted.with_stem(f"{wanted.stem} ({number})") for number in itertools.count(2))
    with store.transaction():
        for path in map(str, itertools.chain([wanted], others)):
            if (old := store.read(path)) in (None, data):
                break
            if in_use is not None and path not in in_use:
                _write(sandbox, store.free_name(path, "earlier"), old)
                break
        _write(sandbox, path, data)
    return path


def _tidy(name: str) -> str:
    name = "".join(c if c.isprintable() and c not in '<>:"|?*~' else "_" for c in name)
    pure = PurePosixPath(name.strip(". ") or "file")
    name = pure.stem.encode()[:MAX_STEM].decode(errors="ignore") + pure.suffix[:12].rstrip()
    # AGENTS.md is only a document here, and Windows keeps the others for devices.
    is_special = re.match(r"(agents\.md$|(con|prn|aux|nul|com\d|lpt\d)(\.|$))", name, re.IGNORECASE)
    return f"uploaded-{name}" if is_special else name


def _write(sandbox: Workspace, path: str, data: bytes) -> None:
    """With an origin, so that a running task does not report the file as its own work."""
    sandbox.write(path, data)
    sandbox.store.set_origin(path, Origin(sandbox.store.files()[path].version, "", digest(data)))
