import os
from typing import Any

from openai import OpenAI

client = OpenAI()
messages: list[Any] = [{"role": "system", "content": "Answer briefly."}]
while question := input("You: "):
    messages.append({"role": "user", "content": question})
    response = client.chat.completions.create(model=os.environ["AGENT_MODEL"], messages=messages)
    answer = response.choices[0].message.content
    messages.append({"role": "assistant", "content": answer})
    print("Model:", answer)
