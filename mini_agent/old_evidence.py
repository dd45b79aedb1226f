"""Bring what v09 stored under an earlier release up to today's format."""

from contextlib import suppress

from mini_agent.checking import provenance, queries
from mini_agent.checking.facts import Shown
from mini_agent.documents import file_reader
from mini_agent.errors import UserError
from mini_agent.protocols import Workspace
from mini_agent.readers.sheets import show
from mini_agent.workspace import evidence


async def upgrade(workspace: Workspace) -> None:
    """The first release kept "sources": numbers that were told, and queries to run again."""
    evidence.upgrade(store := workspace.store)
    for kind, names, sql, numbers, *_ in store.get("sources") or []:
        text = "\n".join(map(show, numbers or [])) if kind == "told" else ""
        level = provenance.trust(workspace, dict.fromkeys(names, ""), "", {}).level
        if sql and level != "unverified" and not any(queries.typed(sql)):
            with suppress(UserError):
                files = {name: workspace.read(name) for name in names}
                text = file_reader.preview((await file_reader.query(files, sql, store)).rows)
        evidence.add_shown(store, 0, Shown(names, text, sql or "")._asdict())
        store.put("sources", [])
