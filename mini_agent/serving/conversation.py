"""A user's conversation between tasks. It is kept short, so no task can break the next one."""

import json
from typing import Any

from mini_agent.errors import UserError
from mini_agent.settings import Settings

FORMAT = 1
MAX_KEPT = 40_000  # characters
MAX_MESSAGE = 2_000  # once there are more than that, of each message


def load(sandbox: Any) -> list[dict[str, Any]]:
    stored = sandbox.store.get("conversation", {"version": FORMAT, "messages": []})
    if stored["version"] > FORMAT:
        raise UserError("This conversation was stored by a newer mini-agent. Upgrade to open it.")
    return list(stored["messages"])


def save(sandbox: Any, messages: list[dict[str, Any]], settings: Settings) -> None:
    kept = json.loads(settings.redact(json.dumps(shortened(messages))))
    sandbox.store.put("conversation", {"version": FORMAT, "messages": kept})


def shortened(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Unchanged while it fits. Then long results are cut, and then the oldest messages go."""
    if _size(messages) <= MAX_KEPT:
        return messages
    kept = list(map(_cut, messages))
    while kept and (_size(kept) > MAX_KEPT or kept[0]["role"] != "user"):
        del kept[0]
    return kept


def _cut(message: dict[str, Any]) -> dict[str, Any]:
    text = message["content"]
    if len(text) <= MAX_MESSAGE or not text.startswith(("Result: ", "Error: ")):
        return message
    return message | {"content": text[: MAX_MESSAGE - 100] + "\n[Cut. Read it again for the rest.]"}


def _size(messages: list[dict[str, Any]]) -> int:
    return sum(len(str(value)) for message in messages for value in message.values())
