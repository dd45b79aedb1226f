"""The person at the terminal. `main(build, __doc__)` gives a stage its command line."""

from mini_agent.terminal.running import main

__all__ = ["main"]
