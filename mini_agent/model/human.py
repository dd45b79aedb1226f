"""`--model you`: see what the model would see, and type its next action."""

import difflib
import json
import re
from collections.abc import Callable
from typing import Any

from mini_agent.model import split_schema
from mini_agent.model.messages import without_pictures
from mini_agent.model.providers import ProviderError
from mini_agent.model.scripted import completion
from mini_agent.person import keyboard

HELP = """\
You are the model. Type a tool's name to be asked for each argument, or all of it at once:
  read_file path=notes.txt        finish answer="All done."        or the whole JSON reply
  query paths=sales.csv sql=SELECT sum("net amount") FROM sales
Any other sentence is sent as it stands, as if the model had only chatted.
\\n is a new line. Lists and objects are typed as JSON. Type ? to see the instructions again."""
NATIVE_HELP = """\
You are the model. To call a tool, type its name and arguments, as in: read_file path=notes.txt
To answer, type a sentence. Type ? to see this again."""
CHAT_HELP = "You are the model. Type your reply."
JSON_HELP = """\
You are the model. Type the JSON reply.
Any other sentence is sent as it stands, as if the model had only chatted."""
Tools = dict[str, dict[str, Any]]  # the schema of each argument of each tool


def respond(request: dict[str, Any]) -> dict[str, Any]:
    messages = request["messages"]
    replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    if seen := replies[-1] + 1 if replies else 0:
        keyboard.say(f"\n(All {seen} earlier messages were sent again. These are new:)", end="")
    for message in messages[seen:]:
        keyboard.say(f"\n--- {message['role']} message ---")
        keyboard.show(without_pictures(message)["content"])
    return prompt(request)


def prompt(request: dict[str, Any], is_wanted: Callable[[], bool] = lambda: True) -> dict[str, Any]:
    """Ask for the reply to a request that has been shown."""
    if all(message["role"] != "assistant" for message in request["messages"]):
        keyboard.say(f"\n{_help(request)}")
    while True:
        line = _read("model> ")
        if not is_wanted():
            raise ProviderError("input", "Nobody is waiting for that reply.")
        try:
            if line == "?":
                keyboard.show(without_pictures(request["messages"][0])["content"])
                keyboard.say(f"\n{_help(request)}")
            elif line:
                return completion(request, _reply(line, request))
        except ValueError as error:
            keyboard.say(f"Not sent: {error}")


def _help(request: dict[str, Any]) -> str:
    tools = _tools(request)
    if request.get("tools"):  # they come beside the messages, so you have not seen them there
        return f"{NATIVE_HELP}\n{_menu(tools)}"
    return HELP if tools else JSON_HELP if request.get("response_format") else CHAT_HELP


def _reply(line: str, request: dict[str, Any]) -> Any:
    tools, text = _tools(request), line.replace("\\n", "\n")
    if not tools:
        is_json = request.get("response_format") and line.startswith("{")
        return json.loads(line) if is_json else text
    if line.startswith("{"):
        return _whole(json.loads(line), is_native=bool(request.get("tools")))
    name, _, rest = line.partition(" ")
    if name == "finish" and name not in tools:  # how every later stage answers
        tools[name] = {"answer": {"type": "string"}}
    if name not in tools:
        is_near = "_" in name or difflib.get_close_matches(name, tools, cutoff=0.8)
        if re.fullmatch("[a-z_]+", name) and (is_near or not rest):  # a slip, more likely than chat
            fix = "To send it as text, start with a capital letter."
            raise ValueError(f"there is no tool {name}. {fix}\n{_menu(tools)}")
        return text
    fields = tools[name]
    if rest and fields:
        typed = _split(rest.strip(), list(fields))
        for field, schema in fields.items():
            if "anyOf" not in schema and not typed.get(field):  # it may not be left out
                typed[field] = _read(f"  {field}: ")
    else:
        typed = {field: _read(f"  {field}: ") for field in fields}
    arguments = {field: _value(text, fields[field]) for field, text in typed.items() if text}
    return {"thought": "", "action": {"tool": name, **arguments}}


def _whole(reply: dict[str, Any], is_native: bool) -> dict[str, Any]:
    reply = {"thought": "", "action": reply} if "tool" in reply else reply
    actions = reply.get("action", [])
    if is_native and not all(isinstance(a, dict) for a in _listed(actions)):
        raise ValueError('an action looks like {"tool": "read_file", "path": "notes.txt"}.')
    return reply


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _split(text: str, fields: list[str]) -> dict[str, str]:
    """Split `a=1 b=two words`. Text before any name belongs to the first argument."""
    parts = re.split(rf"(?:^|\s)({'|'.join(map(re.escape, fields))})=", text)
    named = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
    return dict(zip(fields, [parts[0]], strict=False)) | named


def _value(text: str, schema: dict[str, Any]) -> Any:
    kind = schema
    while "anyOf" in kind:
        kind = kind["anyOf"][0]
    if "string" in _listed(kind.get("type", "string")):
        if re.fullmatch(r'"([^"\\]|\\.)*"', text):
            return json.loads(text)
        is_wrapped = re.fullmatch(r'"(SELECT|WITH) .*"', text, re.IGNORECASE)
        return (text[1:-1] if is_wrapped else text).replace("\\n", "\n")
    if kind.get("items", {}).get("type") == "string" and not text.startswith("["):
        return [part.strip() for part in text.split(",")]
    return json.loads(text)


def _tools(request: dict[str, Any]) -> Tools:
    """From a list of native tools, as v01 sends, or from a later stage's reply schema."""
    if request.get("tools"):
        functions = [tool["function"] for tool in request["tools"]]
        return {each["name"]: _arguments(each.get("parameters") or {}) for each in functions}
    actions = split_schema.tools_in(request.get("response_format", {})).items()
    return {name: {k: v for k, v in a["properties"].items() if k != "tool"} for name, a in actions}


def _arguments(schema: dict[str, Any]) -> dict[str, Any]:
    """One that may be left out is marked as in a reply schema, with "anyOf"."""
    fields = {k: v if isinstance(v, dict) else {} for k, v in schema.get("properties", {}).items()}
    required = _listed(schema.get("required", list(fields)))
    return {name: each if name in required else {"anyOf": [each]} for name, each in fields.items()}


def _menu(tools: Tools) -> str:
    return "Tools: " + ", ".join(f"{name}({', '.join(fields)})" for name, fields in tools.items())


def _read(prompt: str) -> str:
    line = keyboard.read_line_in_task(prompt)
    if line is None:
        raise ProviderError("input", "Input ended while you were the model.")
    return line
