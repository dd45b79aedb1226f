"""A mail merge of 200 letters: the whole tool call, under the full agent with a scripted model."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from xlsxwriter import Workbook

from mini_agent.cli.stages import FULLEST
from mini_agent.writers import docx

LETTERS = 200
TEXT = "# Reminder\n\nDear {{name}},\n\n" + "Our records show {{owed}} as still open.\n\n" * 10
MERGE = {
    "tool": "edit_document",
    "path": "letter.docx",
    "edits": [],
    "paths": ["owed.xlsx"],
    "for_each": "SELECT * FROM owed",
    "save_as": "out/{{name}}.docx",
}
FINISH = {"tool": "finish", "answer": "Done."}


def run(folder: Path) -> tuple[float, float, float]:
    """The seconds from the tool's call to its result, from there to the end of the task (in which
    `finish` is checked), and those of the whole command."""
    (work := folder / "work").mkdir()
    (work / "letter.docx").write_bytes(docx.write(TEXT, []))
    with Workbook(work / "owed.xlsx") as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["name", "owed"])
        for row in range(1, LETTERS + 1):
            sheet.write_row(row, 0, [f"Customer {row}", 1000 + row * 37.25])
    script = folder / "script.json"
    script.write_text(json.dumps([{"thought": "Next.", "action": a} for a in (MERGE, FINISH)]))
    command = [sys.executable, "-m", "mini_agent", "--json", "--stage", FULLEST]
    command += ["--model", f"script:{script}", "--workdir", str(work), "Write the letters."]
    env, began = os.environ | {"AGENT_HOME": str(folder / "home")}, time.monotonic()
    times: dict[str, float] = {}
    with subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        for event in map(json.loads, process.stdout or []):
            times.setdefault(event["type"], time.monotonic())
    if len(event["files"]) != LETTERS:
        raise SystemExit(f"The merge failed: {event}")
    call, check = times["observation"] - times["action"], times["stop"] - times["observation"]
    return call, check, time.monotonic() - began


if __name__ == "__main__":
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as name:
            runs.append(run(Path(name)))
    call, check, whole = map(statistics.median, zip(*runs, strict=True))
    print(f"{LETTERS} letters: {call:.1f} s to write, {check:.1f} s to check, {whole:.1f} s in all")
