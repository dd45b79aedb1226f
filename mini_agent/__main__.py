"""`python -m mini_agent` is `mini-agent`."""

from mini_agent.cli import main

main()
