"""Which pictures the model gets: the latest few, and none if it cannot see."""

import functools
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mini_agent.model.messages import content, pictures_of, text_of
from mini_agent.model.providers import ProviderError
from mini_agent.protocols import Message
from v02_structured import Agent, Completion

MAX_PICTURES = 3
BLIND = "This model cannot see pictures, so view is of no use. Use parse to read the file."
REFUSED = "The model's server did not take this picture. Use parse to read the file."
OLD = "[A picture was here. View it again if you need it.]"
ABOUT_PICTURES = re.compile(r"image|vision|multi.?modal|mmproj|content\.type|图片|图像", re.I)
Send = Callable[[list[Message], Any], Awaitable[Completion]]


@dataclass
class Sight:
    is_blind: bool = False
    has_seen: bool = False

    async def request(
        self, agent: Agent, send: Send, messages: list[Message], form: Any
    ) -> Completion:
        """Servers word a refusal in many ways, and some give no reason. So the test is whether
        the same request passes with no pictures."""
        if not any(map(pictures_of, messages)):
            return await send(messages, form)
        room, mark = (0, f"Error: {BLIND}") if self.is_blind else (MAX_PICTURES, OLD)
        try:
            completion = await send(_latest(messages, room, mark), form)
            self.has_seen = not self.is_blind
        except ProviderError as error:
            if self.is_blind or error.kind not in ("format", "model", "access", "busy"):
                raise
            may_pass = error.kind == "busy" and not ABOUT_PICTURES.search(str(error))
            is_blind = not (self.has_seen or may_pass)
            room, mark = 0, f"Error: {BLIND if is_blind else REFUSED}"
            completion = await send(_latest(messages, room, mark), form)
            self.is_blind = is_blind
        # What is no longer sent leaves the history too, or text would be summarised to make room.
        agent.messages[:] = _latest(agent.messages, room, mark)
        return completion


def wrapper(agent: Agent) -> Callable[[Send, list[Message], Any], Awaitable[Completion]]:
    """For `agent.model.wrap`. What it learns is kept in `agent.state`."""
    agent.state.append(sight := Sight())
    return functools.partial(sight.request, agent)


def is_blind(agent: Agent) -> bool:
    return any(isinstance(part, Sight) and part.is_blind for part in agent.state)


def _latest(messages: list[Message], room: int, mark: str) -> list[Message]:
    """With only the last `room` pictures, and `mark` where others were."""
    shown = []
    for message in reversed(messages):
        pictures = pictures_of(message)
        if len(pictures) > room:
            kept = pictures[len(pictures) - room :]
            message = message | {"content": content(f"{text_of(message)}\n{mark}", kept)}
        room = max(room - len(pictures), 0)
        shown.append(message)
    return shown[::-1]
