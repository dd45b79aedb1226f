"""The HTTP shell's rate limits. They are counted in the store, so every process shares them."""

import time

from mini_agent.serving.store import Store


def admit(store: Store, caller: str, count: int) -> float:
    """Count a request against `count` a minute. If it is one too many, say how long to wait."""
    with store.transaction():
        now = time.time()
        store.db.execute("DELETE FROM requests WHERE caller = ? AND at <= ?", (caller, now - 60))
        query = "SELECT count(*), min(at) FROM requests WHERE caller = ?"
        [(made, oldest)] = store.db.execute(query, (caller,))
        if made >= count:
            return float(oldest + 60 - now)
        store.db.execute("INSERT INTO requests VALUES (?, ?)", (caller, now))
    return 0
