"""The loop and the tools are real. The model and the person are scripted."""

import asyncio
import json
from pathlib import Path
from typing import Any

import pytest
import shop

import v02_structured as v02
import v03_fs_sandbox as v03


class Script(v02.Model):
    def __init__(self, *actions: dict[str, str]) -> None:
        self.actions = list(actions)

    async def complete(self, messages: list[Any], response_format: Any) -> v02.Completion:
        reply = json.dumps({"thought": "", "action": self.actions.pop(0)})
        message = {"role": "assistant", "content": reply}
        return v02.Completion(message, cut_off=False, refusal="", tokens_in=0, tokens_out=0)


@pytest.mark.parametrize(("answer", "paid"), [("yes", "A1 40\n"), ("no", ""), (None, "")])
def test_only_a_yes_pays(
    answer: str | None, paid: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    async def person(question: str, options: list[str]) -> str | None:
        return answer

    monkeypatch.chdir(tmp_path)
    Path("refunds.log").touch()
    agent = shop.build(v03.Settings())
    agent.model = Script({"tool": "refund", "order": "A1"}, {"tool": "finish", "answer": ""})
    agent.ask = person

    stop = asyncio.run(v02.run_task(agent, "Refund order A1"))

    assert stop.reason == "done"
    assert Path("refunds.log").read_text() == paid
