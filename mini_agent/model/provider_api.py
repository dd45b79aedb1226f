"""A provider's side of Chat Completions, for programs that we did not write.

It refuses what a real provider would, so that a program that works here works there.
"""

import json
from typing import Any

from mini_agent.model.loopback import Request, Stream

Body = dict[str, Any]
ROLES = ("system", "developer", "user", "assistant", "tool")


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.reply = status, {"error": {"message": message, "type": "invalid_request_error"}}


def is_listing(http: Request) -> bool:
    return http.method == "GET" and http.path.rstrip("/").endswith("/models")


def listing(model: str) -> tuple[int, Body]:
    entry = {"id": model, "object": "model", "created": 0, "owned_by": "mini-agent"}
    return 200, {"object": "list", "data": [entry]}


def accept(http: Request) -> Body:
    """The body of a request that a provider would take."""
    if http.headers.get("Origin"):  # any page that is open in a browser can reach loopback
        raise Refusal(403, "Requests from web pages are not served.")
    if http.method != "POST" or not http.path.partition("?")[0].endswith("/chat/completions"):
        raise Refusal(404, f"Only POST /v1/chat/completions is served, not {http.path[:80]}.")
    try:
        body = json.loads(http.body)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Refusal(400, "The request must be one JSON object, in UTF-8.")
    if not (isinstance(body.get("model"), str) and body["model"]):
        raise Refusal(400, "The request needs a model. Send the value of AGENT_MODEL.")
    _check_tools(body.get("tools") or [])
    _check_messages(body.get("messages"))
    return body


def _check_tools(tools: Any) -> None:
    for tool in tools if isinstance(tools, list) else [None]:
        match tool:
            case {"type": "function", "function": {"name": str(), **rest}}:
                schema = rest.get("parameters") or {}
                if isinstance(schema, dict) and isinstance(schema.get("properties", {}), dict):
                    continue
        form = '{"type": "function", "function": {"name": ..., "parameters": {...}}}'
        raise Refusal(400, f"tools must be a list, and each tool must look like {form}.")


def _check_messages(messages: Any) -> None:
    if not (isinstance(messages, list) and messages):
        raise Refusal(400, "messages must be a list of at least one message.")
    waiting: list[str] = []  # the ids of calls that have no result yet
    for message in messages:
        if not (isinstance(message, dict) and message.get("role") in ROLES):
            raise Refusal(400, f"Each message needs a role: {', '.join(ROLES)}.")
        if not _is_content(message.get("content"), may_be_absent=message["role"] == "assistant"):
            raise Refusal(400, f"The content of a {message['role']} message must be a string.")
        if message["role"] != "tool":
            _check_answered(waiting)
            waiting = _ids(message.get("tool_calls") or [])
        elif message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            raise Refusal(
                400,
                "A tool message must follow the assistant message that made the call, "
                "and have that call's id as its tool_call_id.",
            )
    _check_answered(waiting)


def _check_answered(waiting: list[str]) -> None:
    if waiting:
        raise Refusal(400, f"The call {waiting[0]} has no tool message with its result.")


def _is_content(content: Any, may_be_absent: bool) -> bool:
    if not isinstance(content, list):
        return isinstance(content, str) or content is None and may_be_absent
    for part in content:
        match part:
            case {"type": "text", "text": str()} | {"type": "image_url", "image_url": {"url": _}}:
                continue
        return False
    return True


def _ids(calls: Any) -> list[str]:
    ids = []
    for call in calls if isinstance(calls, list) else [None]:
        match call:
            case {"id": str(name), "function": {"name": str(), "arguments": str()}}:
                ids.append(name)
            case _:
                raise Refusal(400, "Send tool_calls back just as they came in the reply.")
    return ids


def as_asked(request: Body, status: int, reply: Any) -> tuple[int, Any]:
    """A program that asked for a stream gets the whole reply as a stream of one piece."""
    if status != 200 or not request.get("stream"):
        return status, reply
    choice = reply["choices"][0]
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": place} for place, call in enumerate(calls)]
    piece = {"index": 0, "delta": delta, "finish_reason": choice.get("finish_reason")}
    chunk = json.dumps(reply | {"object": "chat.completion.chunk", "choices": [piece]})
    return 200, Stream([f"data: {chunk}\n\ndata: [DONE]\n\n".encode()], "text/event-stream")
