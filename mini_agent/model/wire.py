"""What else happens to each request and reply: `--show-wire` and `--record`."""

import json
from typing import Any

from mini_agent.model import recording
from mini_agent.person import keyboard
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings


class Watcher:
    """Told of each request as it leaves, and of its reply if one comes."""

    def sending(self, request: dict[str, Any]) -> None:
        pass

    def received(self, request: dict[str, Any], body: dict[str, Any]) -> None:
        pass


class Tap(Watcher):
    def __init__(self, settings: Settings, endpoint: Endpoint) -> None:
        self.settings = settings
        self.recording = recording.to(settings.record, endpoint.model) if settings.record else None

    def sending(self, request: dict[str, Any]) -> None:
        self.show("request", request)

    def received(self, request: dict[str, Any], body: dict[str, Any]) -> None:
        self.show("reply", body)
        self.record(request, body)

    def record(self, request: dict[str, Any], body: dict[str, Any]) -> None:
        if self.recording:
            self.recording.add(request, body, self.settings)

    def show(self, label: str, body: Any) -> None:
        if self.settings.show_wire:
            text = json.dumps(body, ensure_ascii=False, indent=1)
            keyboard.show(f"--- {label} ---\n{self.settings.redact(text)}")
