"""The details behind v15: the tools as functions of a script, and a short request."""
