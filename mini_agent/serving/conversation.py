"""A user's conversation between tasks. It is kept short, so no task can break the next one."""

import json
from collections.abc import Iterable
from itertools import dropwhile
from typing import Any

from mini_agent.errors import UserError
from mini_agent.model.messages import without_pictures
from mini_agent.protocols import Workspace
from mini_agent.settings import Settings

FORMAT = 1
MAX_KEPT = 40_000  # characters
MAX_MESSAGE = 2_000  # once there are more than that, of each message


def load(sandbox: Workspace) -> list[dict[str, Any]]:
    stored = sandbox.store.get("conversation", {"version": FORMAT, "messages": []})
    if stored["version"] > FORMAT:
        raise UserError("This conversation was stored by a newer mini-agent. Upgrade to open it.")
    return list(stored["messages"])


def save(sandbox: Workspace, messages: list[dict[str, Any]], settings: Settings) -> None:
    texts = [without_pictures(message) for message in messages]
    kept = json.loads(settings.redact(json.dumps(shortened(texts))))
    sandbox.store.put("conversation", {"version": FORMAT, "messages": kept})


def shortened(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Unchanged while it fits. Then long results are cut, and then the oldest messages go."""
    if len(_latest(messages[::-1])) == len(messages):
        return messages
    kept = _latest(map(_cut, reversed(messages)))
    return list(dropwhile(lambda message: message["role"] != "user", kept))


def _latest(newest_first: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """As many as fit, in their own order. It never looks at the rest, which may be many."""
    kept, room = [], MAX_KEPT
    for message in newest_first:
        if (room := room - sum(len(str(value)) for value in message.values())) < 0:
            break
        kept.append(message)
    return kept[::-1]


def _cut(message: dict[str, Any]) -> dict[str, Any]:
    text = message["content"]
    if len(text) <= MAX_MESSAGE or not text.startswith(("Result: ", "Error: ")):
        return message
    return message | {"content": text[: MAX_MESSAGE - 100] + "\n[Cut. Read it again for the rest.]"}
