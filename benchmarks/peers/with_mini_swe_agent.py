"""mini-swe-agent with its default prompts. The CPU of its shell commands is not counted."""

import sys
from importlib import import_module

import minisweagent
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

config = (minisweagent.package_dir / "config/default.yaml").read_text()
model = LitellmModel(model_name="openai/instant", cost_tracking="ignore_errors")
prompts = import_module("yaml").safe_load(config)["agent"]
DefaultAgent(model, LocalEnvironment(), **prompts).run(sys.argv[1])
