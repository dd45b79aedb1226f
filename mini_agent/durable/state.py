"""Everything that an agent remembers during a task, as plain data."""

import functools
from typing import Any

from pydantic import TypeAdapter

State = dict[str, Any]
PLAIN = ("messages", "instructions", "repeats")


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _parts(agent: Any) -> dict[str, Any]:
    return {type(part).__name__: part for part in [agent.usage, *agent.state]}


def of(agent: Any) -> State:
    parts = _parts(agent).items()
    state = {name: _adapter(part.__class__).dump_python(part, mode="json") for name, part in parts}
    return state | {name: list(getattr(agent, name)) for name in PLAIN} | {"invalid": agent.invalid}


def restore(agent: Any, state: State) -> None:
    for name, part in _parts(agent).items():
        vars(part).update(vars(_adapter(part.__class__).validate_python(state[name])))
    for name in PLAIN:
        setattr(agent, name, list(state[name]))
    agent.invalid = state["invalid"]


def changes(old: State, new: State) -> State:
    """A history mostly grows at its end, and a checkpoint holds only that end."""
    changed = {name: value for name, value in new.items() if value != old.get(name)}
    earlier = old.get("messages", [])
    kept = len(earlier) if new["messages"][: len(earlier)] == earlier else 0
    return changed | {"messages": [kept, new["messages"][kept:]]}


def updated(old: State, changed: State) -> State:
    kept, added = changed["messages"]
    return old | changed | {"messages": old.get("messages", [])[:kept] + added}
