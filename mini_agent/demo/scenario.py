"""One demo: its folder, its script, and the user's side of the conversation."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mini_agent.demo import samples
from mini_agent.errors import UserError
from mini_agent.terminal import keyboard

SCRIPTS = Path(__file__).with_name("scripts")


@dataclass
class Play:
    language: str
    folder: Path
    script: Path
    task: str
    answers: list[str]
    commands: list[str]  # typed after the task
    mcp: dict[str, Any]

    async def answer(self, question: str, options: list[str]) -> str | None:
        answer = self.answers.pop(0) if self.answers else None
        keyboard.say(f"? {question}\nanswer (scripted)> {answer or '(nobody is there)'}")
        return answer


def prepare(name: str, language: str | None, workdir: str | None) -> Play:
    """`name` is a stage, or "vNN-before" for the script on which the stage before it fails."""
    language = language or ("zh" if name[:3] in ("v04", "v05") else "en")
    if not (script := SCRIPTS / f"{name}-{language}.json").exists():
        raise UserError(f"{name[:3]} has no --before. Its chapter says what to try instead.")
    samples.write(folder := Path(workdir or f"demo/{language}"), language)
    content = json.loads(script.read_bytes())
    answers, commands = content.get("answers", []), content.get("commands", [])
    return Play(
        language, folder, script, content["task"], answers, commands, content.get("mcp", {})
    )
