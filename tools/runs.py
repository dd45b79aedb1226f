"""Real runs of the project's programs, for the docs to quote. Nothing of this user's is used."""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mini_agent.model import scripted
from mini_agent.model.loopback import Request, Server

ROOT = Path(__file__).parent.parent
Exchange = tuple[dict[str, Any], dict[str, Any]]  # a request and its reply
TASKS = {"en": "When is the meeting?", "zh": "会议是什么时候？"}
NOTES = {"en": "The meeting is on Thursday at 10.", "zh": "会议定在周四上午十点。"}
ANSWERS = {"en": "On Thursday at 10.", "zh": "周四上午十点。"}
CHATS = {
    "en": ("My cat is called Miso.\nWhat is my cat called?\n\n", ["What a nice name.", "Miso."]),
    "zh": ("我的猫叫汤圆。\n我的猫叫什么？\n\n", ["好名字。", "汤圆。"]),
}


def python(*args: str, typed: str = "", note: str = "", **variables: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        if note:
            Path(folder, "notes.txt").write_text(note, encoding="utf-8")
        ours = ("AGENT_", "OPENAI_", "LLAMA_")
        env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        env |= {"AGENT_HOME": f"{folder}/home", "COLUMNS": "100", "LANGUAGE": "en"} | variables
        options: Any = {"input": typed, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run([sys.executable, *args], cwd=folder, env=env, **options)


@functools.cache
def mini_agent(*args: str, **variables: str) -> Any:
    return python("-m", "mini_agent", *args, **variables)


def demo(language: str, stage: str, *flags: str, **variables: str) -> Any:
    return mini_agent("demo", "--stage", stage, "--lang", language, *flags, **variables)


def requests(language: str, stage: str) -> list[dict[str, Any]]:
    """Each request in a stage's demo."""
    shown = re.split("===== (?:After|之后)", demo(language, stage, "--show-wire").stderr)[-1]
    parts = numbered(shown).split("--- request ---\n")[1:]
    return [json.JSONDecoder().raw_decode(each)[0] for each in parts]


@functools.cache
def exchanges(language: str, program: str) -> list[Exchange]:
    """A program from start/, answered as its chapter tells the reader to answer."""
    wrong, right = (
        {"action": {"tool": "read_file", "path": p}} for p in ("meeting.txt", "notes.txt")
    )
    typed, chat = CHATS[language]
    scripts: dict[str, list[Any]] = {
        "start/one_call.py": ["I do not know." if language == "en" else "我不知道。"],
        "start/chat.py": list(chat),
        "start/one_tool.py": [right, ANSWERS[language]],
        "start/agent.py": [wrong, right, ANSWERS[language]],
    }
    replies, seen = scripts[program], []

    def respond(http: Request) -> tuple[int, Any]:
        request = json.loads(http.body)
        seen.append([request, scripted.completion(request, replies.pop(0))])
        return 200, seen[-1][1]

    model = {"OPENAI_BASE_URL": Server(respond).url, "OPENAI_API_KEY": "none", "AGENT_MODEL": "you"}
    done = python(str(ROOT / program), TASKS[language], typed=typed, note=NOTES[language], **model)
    done.check_returncode()
    return [(request, reply) for request, reply in json.loads(numbered(json.dumps(seen)))]


def numbered(text: str) -> str:
    """The ids of calls and the date vary, and a quotation must be the same each time. The date
    is always as long, or a text that is cut to fit would end elsewhere on another day."""
    text = re.sub(r"\[Today is \w+ [\d-]+", "[Today is Fri 2026-07-03", text)
    text = re.sub(r"Today is \d{4}-[\d-]+", "Today is 2026-07-03", text)
    ids: dict[str, str] = {}
    return re.sub(r"call_[0-9a-f]{8}", lambda m: ids.setdefault(m[0], f"call_{len(ids) + 1}"), text)
