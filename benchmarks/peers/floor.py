"""The floor: a bare loop over the OpenAI SDK, with one tool and no checks."""

import json
import sys
from pathlib import Path
from typing import Any

import openai

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
READ = {"name": "read_file", "description": "Read a text file.", "parameters": PATH}
tools: Any = [{"type": "function", "function": READ}]
messages: Any = [{"role": "user", "content": sys.argv[1]}]
client = openai.OpenAI()
while True:
    reply: Any = client.chat.completions.create(model="instant", messages=messages, tools=tools)
    messages.append(reply.choices[0].message.model_dump(exclude_none=True))
    if not reply.choices[0].message.tool_calls:
        break
    for call in reply.choices[0].message.tool_calls:
        text = Path(json.loads(call.function.arguments)["path"]).read_text()
        messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
