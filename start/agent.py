import json
import os
import sys
from pathlib import Path
from typing import Any

from openai import OpenAI

READ_FILE = {
    "name": "read_file",
    "description": "Read a text file.",
    "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
}
TOOLS = [{"type": "function", "function": READ_FILE}]
MODEL = os.environ["AGENT_MODEL"]

client: Any = OpenAI()
messages = [{"role": "user", "content": sys.argv[1]}]
for _ in range(20):
    response = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
    reply = response.choices[0].message
    messages.append(reply.model_dump(exclude_none=True))
    if not reply.tool_calls:
        print(reply.content)
        break
    for call in reply.tool_calls:
        path = json.loads(call.function.arguments)["path"]
        try:
            result = Path(path).read_text(encoding="utf-8")
        except OSError as error:
            result = f"Error: {error}"
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
else:
    print("Stopped: 20 rounds, and no answer.")
