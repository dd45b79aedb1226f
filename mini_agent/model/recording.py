"""`--record FILE`: a model's replies, kept as a script that `--model script:FILE` plays."""

import functools
import json
import os
from pathlib import Path
from typing import Any

from mini_agent.errors import UserError
from mini_agent.model.messages import OPENING, text_of
from mini_agent.model.scripted import RECORDING_VERSION
from mini_agent.model.split_schema import CHOICE
from mini_agent.settings import Settings
from mini_agent.workspace import disk


class Recording:
    def __init__(self, path: Path, model: str) -> None:
        if os.path.lexists(path):
            raise UserError(f"{path} exists, and --record never replaces a file. Use a new name.")
        if not path.parent.is_dir():
            raise UserError(f"There is no folder {path.parent} to record in. Make it first.")
        self.path, self.replies = path, list[dict[str, Any]]()
        self.script = {"version": RECORDING_VERSION, "model": model.removesuffix(" (recorded)")}

    def add(self, request: dict[str, Any], body: dict[str, Any], settings: Settings) -> None:
        """The file is whole after every reply, so a run that is cut short is on record too."""
        asked = [text_of(each) for each in request["messages"] if each["role"] == "user"]
        self.script.setdefault("task", "".join(asked[-1:]).partition(OPENING)[0])
        match request:
            case {"response_format": {"json_schema": {"name": name}}} if name == CHOICE:
                self.script["choose_then_fill"] = True
        match body:
            case {"choices": [{"message": dict(message), **choice}, *_]}:
                reply = {"message": message, "finish_reason": choice.get("finish_reason")}
            case _:  # a reply with nothing in it also took a turn
                reply = {"message": {"role": "assistant"}, "finish_reason": None}
        self.replies.append(reply | {"usage": body.get("usage")})
        text = json.dumps(self.script | {"replies": self.replies}, ensure_ascii=False, indent=1)
        data = f"{settings.redact(text)}\n".encode(errors="replace")
        disk.replace(self.path.parent, self.path.name, data)


@functools.cache
def to(file: str, model: str) -> Recording:
    """One for the whole process, however many agents it builds."""
    return Recording(Path(file).resolve(), model)
