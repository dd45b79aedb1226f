"""Add a tool to v01: count_lines(path), which returns how many lines a text file has."""

import sys
from pathlib import Path

import v01_agent as v01


def count_lines(path: str) -> str:
    """Count the lines of a text file."""
    return str(len(Path(path).read_bytes().splitlines()))


v01.TOOLS["count_lines"] = count_lines

if __name__ == "__main__":
    sys.exit(v01.main())
