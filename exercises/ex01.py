"""Add a tool to v01: count_lines(path), which returns how many lines a text file has."""

import sys
from pathlib import Path

import v01_agent as v01

# Write the function here, with a docstring for the model, and put it in v01.TOOLS.
# Like every tool, it returns a string.

if __name__ == "__main__":
    sys.exit(v01.main())
