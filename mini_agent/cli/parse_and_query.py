"""`mini-agent parse` and `query`: see a file as the agent would, with no model."""

import asyncio
import math
from pathlib import Path

from mini_agent import processes
from mini_agent.documents import file_reader
from mini_agent.text import printable
from mini_agent.workspace import disk


def parse(path: Path, pages: str | None) -> int:
    wanted = file_reader.page_numbers(pages)
    document = asyncio.run(file_reader.read(path.name, disk.read_given(path), wanted))
    print(printable(file_reader.present(document.styled(), wanted, math.inf)))
    return 0


def query(paths: list[Path], sql: str) -> int:
    names = [path.name for path in paths]
    files = {
        path.name if names.count(path.name) == 1 else path.as_posix(): disk.read_given(path)
        for path in paths
    }
    processes.owner.set("the command line")  # so that one worker serves every file
    result = asyncio.run(file_reader.query(files, sql))
    print(printable(f"{file_reader.preview(result.rows, math.inf)}\n\n{result.about}"))
    return 0
