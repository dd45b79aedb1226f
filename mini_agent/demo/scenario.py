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
    """`name` is a stage, or "vNN-before" for the script on which the stage before it fails."""
    language = language or ("zh" if name[:3] in ("v04", "v05") else "en")
    if not (script := SCRIPTS / f"{name}-{language}.json").exists():
        raise UserError(f"{name[:3]} has no --before. Its chapter says what to try instead.")
    content = json.loads(script.read_bytes())
    if "props" in content:
        samples.add(folder := _fresh(name, workdir), PROPS[content["props"]](language))
    else:
        samples.write(folder := Path(workdir or f"demo/{language}"), language)
    answers, commands = content.get("answers", []), content.get("commands", [])
    if "replies" not in content:  # they follow from the files
        script = _script(contracts.replies(language, content["delegates"]))
    mcp, gauge = content.get("mcp", {}), content.get("gauge")
    return Play(language, folder, script, content["task"], answers, commands, mcp, gauge)


def _script(replies: list[dict[str, Any]]) -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
    (path := Path(folder, "script.json")).write_text(json.dumps(replies))
    return path


def prepare_small(name: str, language: str | None, workdir: str | None) -> Play:
    """For "vNN-lab" and "vNN-recorded", which bring their own files and need a fresh folder."""
    language = language or "en"
    if not (script := SCRIPTS / f"{name}-{language}.json").exists():
        stages = sorted(path.name[:3] for path in SCRIPTS.glob(f"*{name[3:]}-{language}.json"))
        raise UserError(f"--{name[4:]} needs one of these as --stage: {', '.join(stages)}.")
    content = json.loads(script.read_bytes())
    folder = _fresh(name, workdir)
    files = {path: text.encode() for path, text in content.get("files", {}).items()}
    files |= {path: (samples.HERE / path).read_bytes() for path in content.get("samples", [])}
    samples.add(folder, files)
    script = script if "replies" in content else RECORDINGS / f"{name[:3]}-{language}.json"
    return Play(language, folder, script, content["task"], content.get("answers", []), [], {})


def _fresh(name: str, workdir: str | None) -> Path:
    if not workdir:
        Path("demo").mkdir(exist_ok=True)
    return Path(workdir or tempfile.mkdtemp(prefix=f"{name}-", dir="demo"))
