"""`mini-agent grade`: which behaviours the reader's own agent has."""
