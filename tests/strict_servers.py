"""Stand-ins that enforce what the providers' sources say. No real service has been called."""

import json

import jsonschema
from anthropic import types
from pydantic import TypeAdapter
from support import failure, raw

from mini_agent.model.loopback import Server


def nodes(shape, depth=0):
    """Each part of a schema, with the number of objects and arrays that it is in, itself too."""
    depth += shape.get("type") in ("object", "array")
    yield shape, depth
    inner = [*shape.get("anyOf", []), *shape.get("properties", {}).values()]
    for each in inner + ([shape["items"]] if "items" in shape else []):
        yield from nodes(each, depth)


def held_to(shape, value):
    """What a model that wants to say `value` says when it is held to the schema."""
    if "anyOf" in shape:
        for kind in shape["anyOf"]:
            if jsonschema.Draft202012Validator(kind).is_valid(said := held_to(kind, value)):
                return said
    if "properties" in shape and isinstance(value, dict):
        return {name: held_to(kind, value.get(name)) for name, kind in shape["properties"].items()}
    if "items" in shape and isinstance(value, list):
        return [held_to(shape["items"], each) for each in value]
    if value is None and "empty" in shape.get("description", ""):
        return {"string": "", "array": []}[shape["type"]]
    return value


class Enforcing:
    """Says each of `replies` in turn, in one call or two. `object_to` judges a schema."""

    def __init__(self, object_to, *replies):
        self.object_to, self.replies, self.accepted = object_to, replies, []

    def say(self, shape, messages):
        reply = self.replies[sum(message["role"] == "assistant" for message in messages)]
        is_filling = "Now send only the action" in json.dumps(messages[-1])
        wanted = reply["action"] if is_filling else reply
        self.accepted.append((shape, wanted))
        if shape:
            jsonschema.validate(wanted := held_to(shape, wanted), shape)
        return json.dumps(wanted)

    def __call__(self, request):
        shape = request.get("response_format", {}).get("json_schema", {}).get("schema")
        if shape and (objection := self.object_to(shape)):
            return failure(400, objection)
        return raw(content=self.say(shape, request["messages"]))


def too_deep(shape):
    return max(depth for _, depth in nodes(shape)) > 5 and "Request contains an invalid argument."


def too_many_unions(shape):
    unions = sum("anyOf" in node or isinstance(node.get("type"), list) for node, _ in nodes(shape))
    return unions > 16 and "Too many parameters with union types"


def too_large(shape):
    size = len(json.dumps(shape, separators=(",", ":")))
    return size > 3582 and "The compiled grammar is too large" or too_many_unions(shape)


class Ollama:
    """Drops the oldest messages in silence, unless it is told not to."""

    def __init__(self, say):
        self.say, self.requests, self.refusals, self.dropped = say, [], 0, 0
        self.server = Server(self.respond)

    def respond(self, http):
        assert http.path == "/api/chat"
        self.requests.append(request := json.loads(http.body))
        tokens = sum(len(message["content"]) for message in request["messages"]) // 4
        if tokens > request["options"].get("num_ctx", 4096):
            if request.get("truncate") is False and request.get("shift") is False:
                self.refusals += 1
                return 400, {"error": "the input length exceeds the context length"}
            self.dropped += 1
        assert request["stream"] is False
        message = {"role": "assistant", "content": json.dumps(self.say(request))}
        counts = {"prompt_eval_count": tokens, "eval_count": 10}
        return 200, {"message": message, "done": True, "done_reason": "stop"} | counts


class Anthropic(Enforcing):
    def __init__(self, *replies):
        super().__init__(too_large, *replies)
        self.requests, self.endings = [], []
        self.server = Server(self.respond)
        self.env = {"ANTHROPIC_BASE_URL": self.server.url, "ANTHROPIC_API_KEY": "sk-ant-0123456789"}

    def respond(self, http):
        assert http.path == "/v1/messages" and "sk-ant-0123456789" in str(http.headers)
        self.requests.append(request := json.loads(http.body))
        kind = types.message_create_params.MessageCreateParamsNonStreaming
        TypeAdapter(kind).validate_python(request, extra="forbid")
        assert request["messages"][-1]["role"] == "user" and http.body.count(b"cache_control") <= 4
        shape = request.get("output_config", {}).get("format", {}).get("schema")
        if shape and (objection := self.object_to(shape)):
            return failure(400, objection)
        usage = {"input_tokens": 100, "output_tokens": 10}
        usage |= {"cache_read_input_tokens": 9000, "cache_creation_input_tokens": 400}
        content = [{"type": "thinking", "thinking": "{}", "signature": "s"}]
        content.append({"type": "text", "text": self.say(shape, request["messages"])})
        reply = {"id": "m", "type": "message", "role": "assistant", "model": request["model"]}
        reply |= {"content": content, "stop_reason": "end_turn", "usage": usage}
        reply |= self.endings.pop(0) if self.endings else {}
        types.Message.model_validate(reply)
        return 200, reply
