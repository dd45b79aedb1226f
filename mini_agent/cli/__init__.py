"""The `mini-agent` command. This room alone imports stages."""
