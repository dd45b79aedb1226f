"""Anthropic's own API, which enforces a schema and caches prompts, in Chat Completions' terms."""

import json
from typing import Any

import v02_structured as v02
from mini_agent.model import http_request
from mini_agent.model.messages import pictures_of, text_of
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings
from v02_structured import Schema

MAX_TOKENS = 16_000  # for a reply; the API needs a figure
CACHED = {"cache_control": {"type": "ephemeral"}}
NULL = {"type": "null"}
EMPTY = {"string": "", "array": []}
CUT_OFF = ("max_tokens", "model_context_window_exceeded")
# A request for the model's reasoning may be refused, so the schema says that this is not one.
THOUGHT = {"type": "string", "description": "One short sentence that tells the user what is next."}


def request_for(chat: dict[str, Any], settings: Settings) -> dict[str, Any]:
    system = [text_of(each) for each in chat["messages"] if each["role"] == "system"]
    others = [each for each in chat["messages"] if each["role"] != "system"]
    messages: list[Any] = [{"role": each["role"], "content": _blocks(each)} for each in others]
    messages[-1]["content"][-1] |= CACHED  # all up to here is the start of the next request
    limit = chat.get("max_tokens", MAX_TOKENS)
    request = {"model": chat["model"], "max_tokens": limit, "messages": messages}
    if system:
        request["system"] = [{"type": "text", "text": "\n\n".join(system)} | CACHED]
    if shape := _schema_of(chat):
        shape = without_nulls(shape)
        if "thought" in shape.get("properties", {}):
            shape["properties"]["thought"] = THOUGHT
        request["output_config"] = {"format": {"type": "json_schema", "schema": shape}}
    if "thinking" in chat:
        request["thinking"] = chat["thinking"]
    if "reasoning_effort" in chat:
        request.setdefault("output_config", {})["effort"] = chat["reasoning_effort"]
    return request


async def post(endpoint: Endpoint, request: dict[str, Any], settings: Settings) -> dict[str, Any]:
    import anthropic

    root = endpoint._replace(url=endpoint.url.removesuffix("/v1/"))
    kind = anthropic.AsyncAnthropic
    return await http_request.post(anthropic, kind, root, "/v1/messages", request, settings)


def as_chat(chat: dict[str, Any], reply: dict[str, Any]) -> dict[str, Any]:
    """The reply to `chat`, as the body of a chat completion."""
    reason, blocks = reply.get("stop_reason"), reply.get("content") or []
    text = "".join(block["text"] for block in blocks if block.get("type") == "text")
    message = {"role": "assistant", "content": _restored(text, _schema_of(chat))}
    if reason == "schema_enforcement_failed":
        message["content"] = ""
    if reason == "refusal":
        why = reply.get("stop_details") or {}
        message["refusal"] = why.get("explanation") or why.get("category") or "The model refused."
    counts = {name: count or 0 for name, count in (reply.get("usage") or {}).items()}
    read, written = (counts.get(f"cache_{use}_input_tokens", 0) for use in ("read", "creation"))
    usage = {
        "prompt_tokens": counts.get("input_tokens", 0) + read + written,
        "completion_tokens": counts.get("output_tokens", 0),
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
    }
    choice = {"message": message, "finish_reason": "length" if reason in CUT_OFF else "stop"}
    return {"choices": [choice], "usage": usage if counts else None}


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for url in pictures_of(message):
        kind, _, data = url.removeprefix("data:").partition(";base64,")
        source = {"type": "base64", "media_type": kind, "data": data}
        blocks.append({"type": "image", "source": source if data else {"type": "url", "url": url}})
    text = text_of(message)
    return [*blocks, {"type": "text", "text": text if text.strip() else "(empty)"}]


def _schema_of(chat: dict[str, Any]) -> Schema:
    return dict(chat.get("response_format", {}).get("json_schema", {}).get("schema", {}))


def _optional(shape: Schema) -> Schema | None:
    """For "this or null", where an empty string or list can say null with no union: this."""
    kinds = [kind for kind in shape.get("anyOf", []) if kind != NULL]
    is_pair = len(kinds) == 1 and NULL in shape["anyOf"]
    return kinds[0] if is_pair and kinds[0].get("type") in EMPTY else None


def without_nulls(shape: Schema) -> Schema:
    if kind := _optional(shape):
        choices = {"enum": [*kind["enum"], ""]} if "enum" in kind else {}
        # No longer than the union that it replaces: descriptions count towards the size limit.
        return without_nulls(kind) | choices | {"description": "Or empty."}
    if "anyOf" in shape:
        return {"anyOf": [without_nulls(kind) for kind in shape["anyOf"]]}
    if "properties" in shape:
        fields = {name: without_nulls(field) for name, field in shape["properties"].items()}
        return shape | {"properties": fields}
    return shape | {"items": without_nulls(shape["items"])} if "items" in shape else shape


def with_nulls(value: Any, shape: Schema) -> Any:
    """Undo `without_nulls` in a value."""
    if kind := _optional(shape):
        return None if value == EMPTY[kind["type"]] else with_nulls(value, kind)
    if "anyOf" in shape:
        return with_nulls(value, next((kind for kind in shape["anyOf"] if _is(value, kind)), {}))
    if isinstance(value, dict):
        fields = shape.get("properties", {})
        return {name: with_nulls(each, fields.get(name, {})) for name, each in value.items()}
    if isinstance(value, list):
        return [with_nulls(each, shape.get("items", {})) for each in value]
    return value


def _is(value: Any, kind: Schema) -> bool:
    if not isinstance(value, dict) or "properties" not in kind:
        return isinstance(value, list) and "items" in kind
    tags = kind["properties"].get("tool", {}).get("enum")
    return value.get("tool") in tags if tags else value.keys() <= kind["properties"].keys()


def _restored(text: str, shape: Schema) -> str:
    try:
        value = json.loads(v02.bare_json(text))
    except (ValueError, RecursionError):
        return text
    return json.dumps(with_nulls(value, shape), ensure_ascii=False) if shape else text
