"""A plan as text, for the model and for every view of the events."""

from collections.abc import Iterable
from typing import Any

MARKS = {"todo": "[ ]", "doing": "[>]", "done": "[x]", "dropped": "[-]"}


def render(items: list[dict[str, Any]]) -> str:
    return "\n".join(f"{MARKS[item['state']]} {item['text']}" for item in items)


def latest(events: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    plans = [event["items"] for event in events if event.get("tool") == "plan"]
    return plans[-1] if plans else []
