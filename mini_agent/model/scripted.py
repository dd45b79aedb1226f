"""`--model script:FILE`: replies from a file, served on loopback through the real SDK."""

import functools
import json
import math
import uuid
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from mini_agent.errors import UserError
from mini_agent.model.loopback import Request, Server
from mini_agent.protocols import Endpoint
from mini_agent.text import decode

VERSION = 1  # of a script that somebody wrote
RECORDING_VERSION = 2  # of one that --record wrote, whose replies are whole messages
RAN_OUT = "script_ran_out"  # the code of that error


class Verbatim(NamedTuple):
    """A reply that is sent exactly as it stands."""

    message: dict[str, Any]
    finish_reason: str | None = "stop"
    usage: dict[str, Any] | None = None


class Script(NamedTuple):
    replies: list[Any]
    model: str = ""  # that was recorded, if this is a recording
    context_tokens: float = math.inf  # so that it can play a model with a small window
    choose_then_fill: bool = False  # each action was recorded in two halves


def serve(path: Path) -> Endpoint:
    """Each caller gets a key of its own, which is also its place in the script."""
    text = _read(path)
    name = f"{model} (recorded)" if (model := parse_script(text).model) else "scripted"
    return Endpoint(name, _server(text).url, uuid.uuid4().hex)


def recorded_model(model: str) -> str:
    """If this `--model` plays a recording, the name of the model that was recorded."""
    is_script = model.startswith("script:")
    return parse_script(_read(Path(model.removeprefix("script:")))).model if is_script else ""


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes()).text
    except OSError as error:
        raise UserError(f"Cannot read the script {path}: {error.strerror}.") from error


def parse_script(text: str) -> Script:
    """Accept {"version": 1, "replies": [...]}, a bare list, one reply a line, or a recording."""
    try:
        script = json.loads(text)
    except ValueError as error:
        try:
            script = [json.loads(line) for line in text.split("\n") if line.strip()]
        except ValueError:
            raise UserError(f"The script is not JSON: {error}.") from error
    if not (isinstance(script, dict) and "replies" in script):
        script = {"replies": script}
    replies = script["replies"] if isinstance(script["replies"], list) else [script["replies"]]
    context = script.get("context_tokens", math.inf)
    if not isinstance(context, int | float):
        raise UserError("The script's context_tokens must be a number.")
    if script.get("version") == RECORDING_VERSION:
        model, in_halves = str(script.get("model", "")), script.get("choose_then_fill", False)
        return Script(list(map(_verbatim, replies)), model, context, in_halves)
    if script.get("version", VERSION) != VERSION:
        raise UserError("The script has a newer format. Upgrade mini-agent.")
    return Script(replies, context_tokens=context)


def _verbatim(reply: Any) -> Verbatim:
    match reply:
        case {"message": dict(message), "finish_reason": reason}:
            return Verbatim(message, reason, reply.get("usage"))
    raise UserError("The recording is damaged, or has a newer format. Record it again, or upgrade.")


def completion(request: dict[str, Any], reply: Any) -> dict[str, Any]:
    """Wrap a reply as a chat completion: text as it is, an action in the form asked for."""
    message, reason, usage = reply if isinstance(reply, Verbatim) else _worded(request, reply)
    choice = {"index": 0, "message": message, "finish_reason": reason}
    about = {"id": "local", "object": "chat.completion", "created": 0, "model": request["model"]}
    return about | {"choices": [choice]} | ({"usage": usage} if usage else {})


def _worded(request: dict[str, Any], reply: Any) -> Verbatim:
    content = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
    message: dict[str, Any] = {"role": "assistant", "content": content}
    if request.get("tools") and isinstance(reply, dict) and "action" in reply:
        message |= _native(reply, [tool["function"]["name"] for tool in request["tools"]])
    return Verbatim(message, "tool_calls" if "tool_calls" in message else "stop")


def _native(reply: dict[str, Any], offered: list[str]) -> dict[str, Any]:
    """v01 takes native tool calls; a list of actions is several calls in one reply."""
    calls = []
    for action in reply["action"] if isinstance(reply["action"], list) else [reply["action"]]:
        arguments = dict(action)
        name = arguments.pop("tool", "")
        if name == "finish" and name not in offered:
            return {"content": arguments.get("answer", "")}
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        calls.append(
            {"id": f"call_{uuid.uuid4().hex[:8]}", "type": "function", "function": function}
        )
    return {"content": reply.get("thought") or None, "tool_calls": calls}


def _is_out_of_turn(request: dict[str, Any], upcoming: list[Any]) -> bool:
    """A request for a summary or a check must not use up the script's next action."""
    match request:
        case {"response_format": {"json_schema": {"schema": {"properties": dict(fields)}}}}:
            is_action = any(isinstance(reply, dict) and "action" in reply for reply in upcoming)
            return "action" not in fields and is_action
    return False


@functools.cache
def _server(text: str) -> Server:
    replies, _, context, is_in_halves = parse_script(text)
    places: Counter[str] = Counter()

    def respond(request: Request) -> tuple[int, Any]:
        caller, body = request.headers.get("Authorization", ""), json.loads(request.body)
        if len(json.dumps(body["messages"], ensure_ascii=False).encode()) // 4 > context:
            return 400, {"error": {"message": f"The maximum context length is {context} tokens."}}
        if is_in_halves and '"action": {"anyOf"' in json.dumps(body.get("response_format")):
            return 400, {"error": {"message": "This was recorded with a schema for each tool."}}
        if _is_out_of_turn(body, replies[places[caller] : places[caller] + 1]):
            return 410, {"error": {"message": "The script has no reply to this side question."}}
        places[caller] += 1
        if places[caller] > len(replies):
            message = f"The script ran out after {len(replies)} replies. Add more."
            return 410, {"error": {"message": message, "code": RAN_OUT}}
        return 200, completion(body, replies[places[caller] - 1])

    return Server(respond)
