import os

from openai import OpenAI

client = OpenAI()
response = client.chat.completions.create(
    model=os.environ["AGENT_MODEL"],
    messages=[{"role": "user", "content": "When is the meeting?"}],
)
print(response.choices[0].message.content)
