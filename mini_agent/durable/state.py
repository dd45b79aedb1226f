"""Everything that an agent remembers during a task, as plain data."""

import functools
import json
from collections import Counter
from typing import Any

from pydantic import TypeAdapter

from mini_agent.errors import UserError
from mini_agent.protocols import Reconnect, Unfinished
from v02_structured import Agent

FORMAT = 2  # 1 had no pictures
State = dict[str, Any]
PLAIN = ("messages", "instructions", "repeats")


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _parts(agent: Agent) -> dict[str, Any]:
    """By class name, which is therefore part of the format. A second of one class is NAME 2."""
    parts, counts = {}, Counter[str]()
    for part in [agent.usage, *agent.state]:
        if not isinstance(part, Reconnect | Unfinished):
            name = type(part).__name__
            counts[name] += 1
            parts[name if counts[name] == 1 else f"{name} {counts[name]}"] = part
    return parts


def _dumped(part: Any) -> Any:
    return _adapter(part.__class__).dump_python(part, mode="json")


def of(agent: Agent) -> State:
    state = {name: _dumped(part) for name, part in _parts(agent).items()}
    return state | {name: list(getattr(agent, name)) for name in PLAIN} | {"invalid": agent.invalid}


def restore(agent: Agent, state: State) -> None:
    """A wrapper that is newer than `state` starts fresh, and is added to it."""
    for name, part in _parts(agent).items():
        if name in state:
            vars(part).update(vars(_adapter(part.__class__).validate_python(state[name])))
        else:
            state[name] = _dumped(part)
    for name in PLAIN:
        setattr(agent, name, list(state[name]))
    agent.invalid = state["invalid"]


async def reconnect(agent: Agent) -> None:
    for part in agent.state:
        if isinstance(part, Reconnect):
            await part.call(agent)


def encoded(result: dict[str, Any], old: State, agent: Agent) -> str:
    """A checkpoint: a step's result, and how the agent has changed since the last."""
    return json.dumps(result | {"format": FORMAT, "state": changes(old, of(agent))})


def decoded(checkpoint: str) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(checkpoint)
    if result.get("format", 1) > FORMAT:
        raise UserError("This task was saved by a newer mini-agent. Upgrade to go on with it.")
    return result


def changes(old: State, new: State) -> State:
    """A history mostly grows at its end, and a checkpoint holds only that end."""
    changed = {name: value for name, value in new.items() if value != old.get(name)}
    earlier = old.get("messages", [])
    kept = len(earlier) if new["messages"][: len(earlier)] == earlier else 0
    return changed | {"messages": [kept, new["messages"][kept:]]}


def updated(old: State, changed: State) -> State:
    kept, added = changed["messages"]
    return old | changed | {"messages": old.get("messages", [])[:kept] + added}
