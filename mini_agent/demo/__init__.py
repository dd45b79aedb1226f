"""`mini-agent demo`: sample files, and scripts that play the model."""
