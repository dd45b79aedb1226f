"""Asking the user's leave, as v02's tools do before they touch the real disk."""

import json
from typing import Any

from mini_agent.errors import UserError
from mini_agent.protocols import Agent


async def approve(agent: Agent, tool: Any) -> None:
    if agent.settings.yes:
        return
    call = f"{tool.tool_name()} {json.dumps(tool.model_dump(mode='json'), ensure_ascii=False)}"
    answer = await agent.question(f"Allow {call}?", ["yes", "no"])
    if not is_yes(answer):
        raise UserError("The user did not allow this.")


def is_yes(answer: str | None) -> bool:
    """No answer means no."""
    return (answer or "").strip().lower() in ("y", "yes", "是", "是的", "好", "好的", "可以")
