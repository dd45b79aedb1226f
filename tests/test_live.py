"""One real task for each provider whose key is set: `make test-live`. It costs a little."""

import os
from pathlib import Path

import pytest
from support import events_of

from mini_agent.documents import formats
from mini_agent.model.providers import PROVIDERS, UNENFORCED
from mini_agent.settings import read_env

ENV = read_env(Path(".env")) | dict(os.environ)
MODELS = {  # AGENT_LIVE_GEMINI=NAME and the like choose others
    "openai": "gpt-6-luna",
    "anthropic": "claude-haiku-5-5",
    "gemini": "gemini-3.8-flash",
    "deepseek": "deepseek-flash",
    "qwen": "qwen3.8-flash",
    "kimi": "kimi-k3",
    "glm": "glm-5.3",
    "openrouter": "openai/gpt-6.2-sol",
}


@pytest.mark.live
@pytest.mark.parametrize("provider", MODELS)
def test_a_real_model_writes_a_memo_with_the_right_total(provider, build, work):
    if not ENV.get(variable := PROVIDERS[provider].key_variable):
        pytest.skip(f"{variable} is not set")
    (work / "orders.csv").write_text("region,amount\nNorth,1284.50\nSouth,967.25\nWest,519.75\n")
    name = ENV.get(f"AGENT_LIVE_{provider.upper()}", MODELS[provider])
    ours = {k: v for k, v in ENV.items() if k == variable or k.endswith("_BASE_URL")}
    agent = build("v11", model=f"{provider}:{name}", base_url="", env=ours, max_steps=15)
    stop = events_of(agent, "Write memo.docx, with the total of the amounts in orders.csv.")[-1]
    assert stop["reason"] == "done", stop["answer"]
    assert "2771.5" in formats.read("memo.docx", agent.workspace.read("memo.docx")).pages[
        0
    ].text.replace(",", "")
    assert agent.model.ladder[0] not in UNENFORCED or PROVIDERS[provider].ladder == UNENFORCED
