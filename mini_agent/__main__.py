"""`python -m mini_agent` is `mini-agent`."""

from mini_agent.cli.commands import main

main()
