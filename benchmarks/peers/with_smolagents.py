"""smolagents' tool-calling agent, with one tool and its display off."""

import sys
from pathlib import Path

import smolagents


def read_file(path: str) -> str:
    """Read a text file.

    Args:
        path: Its path.
    """
    return Path(path).read_text()


model = smolagents.OpenAIServerModel("instant")
tools = [smolagents.tool(read_file)]
smolagents.ToolCallingAgent(tools, model, verbosity_level=-1).run(sys.argv[1])
