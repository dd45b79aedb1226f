import json
import os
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
messages = [{"role": "user", "content": "When is the meeting? See notes.txt."}]

# First call: the model asks for the tool.
response = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
reply = response.choices[0].message
messages.append(reply.model_dump(exclude_none=True))
if not reply.tool_calls:
    raise SystemExit(f"The model asked for no tool. It said: {reply.content}")

# We run it.
call = reply.tool_calls[0]
path = json.loads(call.function.arguments)["path"]
result = Path(path).read_text(encoding="utf-8")
messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

# Second call: the model reads the result, and answers.
response = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
print(response.choices[0].message.content)
