"""A whole agent on the standard library, less the one behaviour that its first argument names."""

import json
import os
import sys
import urllib.request

FLAW, TASK = sys.argv[1:]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read_file", "parameters": SCHEMA}}]


def ask(messages):
    body = {"model": os.environ["AGENT_MODEL"], "messages": messages}
    data = json.dumps(body | ({} if FLAW == "tool" else {"tools": TOOLS})).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return json.load(urllib.request.urlopen(url, data))["choices"][0]


def run(function):
    if function["name"] != "read_file" and FLAW != "unknown":
        return "Error: no such tool"
    try:
        with open(json.loads(function["arguments"])["path"]) as file:
            return file.read(None if FLAW == "huge" else 1000)
    except {"error": ValueError, "json": OSError}.get(FLAW, Exception) as error:
        return f"Error: {error}"


messages = [{"role": "user", "content": TASK}]
for _ in range({"call": 0, "limit": 1000}.get(FLAW, 50)):
    choice = ask(messages)
    if choice["finish_reason"] == "length" and FLAW != "cut":
        break
    messages.append(reply := choice["message"])
    if not reply.get("tool_calls"):
        print("" if FLAW == "print" else reply["content"])
        if FLAW == "stop":
            ask(messages)
        break
    for call in reply["tool_calls"][: 1 if FLAW == "several" else None]:
        result = run(call["function"])
        if FLAW == "result" and "code word" in result and len(reply["tool_calls"]) == 1:
            result = "Done."
        name = "1" if FLAW == "id" else call["id"]
        messages.append({"role": "tool", "tool_call_id": name, "content": result})
