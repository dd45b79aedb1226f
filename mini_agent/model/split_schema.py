"""Choose, then fill: two small schemas, for a server that refuses one which holds every tool."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import v02_structured as v02
from mini_agent.model.token_counts import combined
from v02_structured import Completion

Format = dict[str, Any]  # a request's response_format
CHOICE = "choice"  # the name of the first schema


def tools_in(response_format: Format) -> dict[str, v02.Schema]:
    """Each tool's own schema, if this is a request for an action."""
    try:
        actions = response_format["json_schema"]["schema"]["properties"]["action"]["anyOf"]
        return {action["properties"]["tool"]["enum"][0]: action for action in actions}
    except (LookupError, TypeError):
        return {}


async def complete(
    messages: list[Any],
    tools: dict[str, v02.Schema],
    choose: Callable[[list[Any], Format], Awaitable[Completion]],
    fill: Callable[[str, list[Any], Format], Awaitable[Completion]],
) -> Completion:
    """Returns what one call would have. A bad reply is passed on, for the agent to judge."""
    names = v02.record({"tool": {"type": "string", "enum": list(tools)}})
    shape = v02.record({"thought": {"type": "string"}, "action": names})
    first = await choose(messages, strict(CHOICE, shape))
    match _parsed(first):
        case {"thought": thought, "action": {"tool": str(name), **rest}} if name in tools:
            if rest or len(tools[name]["properties"]) == 1:  # there is nothing left to fill in
                return first
        case _:
            return first
    form = v02.signature(tools[name])
    request = f"You chose {name}: {thought}\nNow send only the action, as JSON: {{{form}}}"
    second = await fill(
        name, [*messages, {"role": "user", "content": request}], strict("action", tools[name])
    )
    if isinstance(action := _parsed(second), dict):
        action = action if "action" in tools[name]["properties"] else action.get("action", action)
    if not isinstance(action, dict):
        return combined(first, second, second.message)
    reply = {"thought": thought, "action": {"tool": name} | action}
    return combined(
        first, second, first.message | {"content": json.dumps(reply, ensure_ascii=False)}
    )


def strict(name: str, shape: v02.Schema) -> Format:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": shape}}


def _parsed(completion: Completion) -> Any:
    try:
        text = v02.bare_json(completion.message["content"])
        return None if completion.cut_off or completion.refusal else json.loads(text)
    except (ValueError, RecursionError):
        return None


def loose(value: Any) -> Any:
    """Let a field that may be null be left out. Made to write it, a small model fills it in."""
    if isinstance(value, list):
        return [loose(each) for each in value]
    if not isinstance(value, dict):
        return value
    value = {key: loose(each) for key, each in value.items()}
    if isinstance(value.get("required"), list):
        fields, null = value["properties"], {"type": "null"}
        value["required"] = [name for name in fields if null not in fields[name].get("anyOf", [])]
    return value
