"""One demo: its folder, its script, and the user's side of the conversation."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mini_agent import keyboard
from mini_agent.demo import samples
from mini_agent.errors import UserError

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
        keyboard.say(f"? {question}\nanswer (scripted)> {answer}")
        return answer


def prepare(stage: str, language: str | None, workdir: str | None) -> Play:
    offered = [each for each in ("zh", "en") if (SCRIPTS / f"{stage}-{each}.json").exists()]
    language = language or offered[0]
    if language not in offered:
        raise UserError(f"The demo of {stage} has no --lang {language}. Use {offered[0]}.")
    folder = Path(workdir or f"demo/{language}")
    samples.write(folder, language)
    return load(SCRIPTS / f"{stage}-{language}.json", language, folder)


def load(script: Path, language: str, folder: Path) -> Play:
    content = json.loads(script.read_bytes())
    answers, commands = content.get("answers", []), content.get("commands", [])
    return Play(
        language, folder, script, content["task"], answers, commands, content.get("mcp", {})
    )
