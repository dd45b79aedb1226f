"""One demo: its folder, its script, and the user's side of the conversation."""

import atexit
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mini_agent.demo import contracts, samples
from mini_agent.demo.props import PROPS
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.person.language import voice

SCRIPTS = Path(__file__).with_name("scripts")
RECORDINGS = Path(__file__).with_name("recordings")


@dataclass
class Play:
    language: str
    folder: Path
    script: Path
    task: str
    answers: list[str]
    commands: list[str]  # typed after the task
    mcp: dict[str, Any]
    gauge: dict[str, int] | None = None  # to show the context's size in place of the events

    async def answer(self, question: str, options: list[str]) -> str | None:
        answer = self.answers.pop(0) if self.answers else None
        keyboard.show(f"? {voice(question)}")
        keyboard.say(f"answer (scripted)> {answer}" if answer else "(Nobody is there to answer.)")
        return answer


def prepare(name: str, language: str | None, workdir: str | None) -> Play:
    """`name` is a stage, perhaps with "-before" (the script on which the stage before it fails),
    "-lab" or "-recorded"."""
    stage, _, kind = name.partition("-")
    is_chinese = stage in ("v04", "v05") and kind in ("", "before")
    language = language or ("zh" if is_chinese else "en")
    if not (script := SCRIPTS / f"{name}-{language}.json").exists():
        if kind == "before":
            raise UserError(f"{stage} has no --before. Its chapter says what to try instead.")
        stages = sorted(path.name[:3] for path in SCRIPTS.glob(f"*-{kind}-{language}.json"))
        raise UserError(f"--{kind} needs one of these as --stage: {', '.join(stages)}.")
    content = json.loads(script.read_bytes())
    if files := _own_files(content, language):
        samples.add(folder := _fresh(name, workdir), files)
    else:
        samples.write(folder := Path(workdir or f"demo/{language}"), language)
    if kind == "recorded":
        script = RECORDINGS / f"{stage}-{language}.json"
    elif "replies" not in content:  # they follow from the files
        script = _script(contracts.replies(language, content["delegates"]))
    answers, commands = content.get("answers", []), content.get("commands", [])
    mcp, gauge = content.get("mcp", {}), content.get("gauge")
    return Play(language, folder, script, content["task"], answers, commands, mcp, gauge)


def _own_files(content: dict[str, Any], language: str) -> dict[str, bytes]:
    """Those that a script brings in place of the usual samples. They need a fresh folder."""
    if "props" in content:
        return PROPS[content["props"]](language)
    files = {path: text.encode() for path, text in content.get("files", {}).items()}
    return files | {path: (samples.HERE / path).read_bytes() for path in content.get("samples", [])}


def _script(replies: list[dict[str, Any]]) -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
    (path := Path(folder, "script.json")).write_text(json.dumps(replies))
    return path


def _fresh(name: str, workdir: str | None) -> Path:
    if not workdir:
        Path("demo").mkdir(exist_ok=True)
    return Path(workdir or tempfile.mkdtemp(prefix=f"{name}-", dir="demo"))
