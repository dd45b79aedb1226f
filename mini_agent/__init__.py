"""What the stages need but no chapter explains. docs/architecture.md has the map."""

from mini_agent import old_names

old_names.install()
