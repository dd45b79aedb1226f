"""Opening the store that belongs to a folder, whatever has happened to the folder's name."""

import json

from mini_agent import folder_identity
from mini_agent.settings import Settings
from mini_agent.workspace import disk
from mini_agent.workspace.agentfs import AgentFS, digest
from mini_agent.workspace.claims import NEWS

OWNER = "folder:1"  # the key of the folder's identity, with the format's version


def open_store(settings: Settings) -> AgentFS:
    store, name = AgentFS(settings.workspace), settings.workspace_id
    if settings.user or not (folder := folder_identity.of(settings.workdir)):
        return store
    pointer = folder_identity.pointer(settings.home, folder)
    if (owner := store.get(OWNER)) == folder and pointer.exists():
        return store
    # With nothing waiting to be synced, a folder that was restored or cloned keeps its history.
    if owner not in (None, folder) and (pointer.exists() or store.unsynced()):
        command = f"mini-agent files export FOLDER --user workspace:{name}"
        news = [f"An earlier folder of this name left work in its sandbox. To get it: {command}"]
        store.close()
        store = AgentFS(settings.location("workspaces", name := digest(folder.encode())[:24]))
        store.put(NEWS, [] if pointer.exists() else news)
    store.put(OWNER, folder)
    pointer.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    disk.replace(
        pointer.parent, pointer.name, json.dumps({"version": 1, "workspace": name}).encode()
    )
    return store
