"""`--model you`: see what the model would see, and type its next action."""

import functools
import json
import re
from typing import Any

from mini_agent.model.loopback import Server
from mini_agent.model.messages import without_pictures
from mini_agent.model.providers import ProviderError
from mini_agent.model.scripted import completion
from mini_agent.terminal import keyboard

HELP = """\
You are the model. Type a tool's name to be asked for each argument, or all of it at once:
  read_file path=notes.txt        finish answer="All done."        or the whole JSON reply
  query paths=sales.csv sql=SELECT sum("net amount") FROM sales
\\n is a new line. Lists and objects are typed as JSON. Type ? to see the instructions again."""


def respond(request: dict[str, Any]) -> dict[str, Any]:
    messages = request["messages"]
    replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    for message in messages[replies[-1] + 1 if replies else 0 :]:
        said = without_pictures(message)["content"]
        keyboard.say(f"\n--- {message['role']} message ---\n{said}")
    tools = _tools(request)
    if not replies:
        keyboard.say(f"\n{HELP}" if tools else "\nYou are the model. Type the JSON reply.")
        if "tools" in request:  # v01 sends its tools beside the messages, not in them
            keyboard.say(_menu(tools))
    while True:
        line = _read("model> ")
        try:
            if line == "?":
                keyboard.say(f"{messages[0]['content']}\n\n{HELP}\n{_menu(tools)}")
            elif line:
                return completion(request, _reply(line, tools))
        except ValueError as error:
            keyboard.say(f"Not sent: {error}")


@functools.cache
def server() -> Server:
    """v01 imports nothing of ours, so it reaches you over HTTP like any other model."""

    def answer(body: bytes) -> tuple[int, Any]:
        try:
            return 200, respond(json.loads(body))
        except ProviderError as error:
            return 410, {"error": {"message": str(error)}}

    return Server(lambda request: answer(request.body))


def _reply(line: str, tools: dict[str, dict[str, Any]]) -> Any:
    if line.startswith("{") or not tools:
        reply = json.loads(line)
        return {"thought": "", "action": reply} if tools and "tool" in reply else reply
    name, _, rest = line.partition(" ")
    if name not in tools:
        raise ValueError(f"there is no tool {name}.\n{_menu(tools)}")
    fields = tools[name]
    if rest:
        typed = _split(rest.strip(), list(fields))
        for field, schema in fields.items():
            if "anyOf" not in schema and not typed.get(field):  # it may not be left out
                typed[field] = _read(f"  {field}: ")
    else:
        typed = {field: _read(f"  {field}: ") for field in fields}
    arguments = {field: _value(text, fields[field]) for field, text in typed.items() if text}
    return {"thought": "", "action": {"tool": name, **arguments}}


def _split(text: str, fields: list[str]) -> dict[str, str]:
    """Split `a=1 b=two words`. Text before any name belongs to the first argument."""
    parts = re.split(rf"(?:^|\s)({'|'.join(map(re.escape, fields))})=", text)
    named = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
    return dict(zip(fields, [parts[0]], strict=False)) | named


def _value(text: str, schema: dict[str, Any]) -> Any:
    kind = schema.get("anyOf", [schema])[0]
    if kind.get("type") == "string":
        if re.fullmatch(r'"([^"\\]|\\.)*"', text):
            return json.loads(text)
        is_wrapped = re.fullmatch(r'"(SELECT|WITH) .*"', text, re.IGNORECASE)
        return (text[1:-1] if is_wrapped else text).replace("\\n", "\n")
    if kind.get("items", {}).get("type") == "string" and not text.startswith("["):
        return [part.strip() for part in text.split(",")]
    return json.loads(text)


def _tools(request: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The arguments of each tool, from v01's tool list or from a later stage's reply schema."""
    if "tools" in request:
        functions = [tool["function"] for tool in request["tools"]]
        tools = {function["name"]: function["parameters"]["properties"] for function in functions}
        return tools | {"finish": {"answer": {"type": "string"}}}
    schema = request["response_format"]["json_schema"]["schema"]
    choices = schema["properties"].get("action", {}).get("anyOf", [])
    actions = [dict(choice["properties"]) for choice in choices]
    return {action.pop("tool")["enum"][0]: action for action in actions}


def _menu(tools: dict[str, dict[str, Any]]) -> str:
    return "Tools: " + ", ".join(f"{name}({', '.join(fields)})" for name, fields in tools.items())


def _read(prompt: str) -> str:
    line = keyboard.read_line_in_task(prompt)
    if line is None:
        raise ProviderError("input", "Input ended while you were the model. End with `finish`.")
    return line
