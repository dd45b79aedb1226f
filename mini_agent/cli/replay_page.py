"""`mini-agent replay`: a `--json` run as one web page that needs nothing else."""

import json
from pathlib import Path
from typing import Any

from mini_agent.errors import UserError
from mini_agent.terminal.transcript import RUN_FORMAT
from mini_agent.text import decode
from mini_agent.workspace import disk

TEMPLATE = Path(__file__).with_name("replay.html")
MARK = '<meta name="generator" content="mini-agent replay">'


def write(run: Path) -> Path:
    target = run.with_suffix(".html")
    events = read(run)
    if target.exists() and MARK.encode() not in disk.read_given(target)[:500]:
        raise UserError(f"{target} exists and is no replay. Move it, or rename the run.")
    # With every < escaped, nothing in the data can close its <script> element.
    data = json.dumps(events).replace("<", "\\u003c")
    page = TEMPLATE.read_text(encoding="utf-8").replace("EVENTS_GO_HERE", data)
    disk.replace(target.resolve().parent, target.name, page.encode())
    return target


def read(run: Path) -> list[dict[str, Any]]:
    advice = "Record one with: mini-agent --json TASK > run.jsonl"
    text = decode(disk.read_given(run)).text  # PowerShell's > writes UTF-16
    lines, events = text.split("\n"), list[dict[str, Any]]()
    for number, line in enumerate(lines, 1):
        try:
            event = json.loads(line, parse_constant=str) if line.strip() else None
        except (ValueError, RecursionError):
            if events and number == len(lines):  # the run was killed in the middle of a line
                break
            event = line
        if event is None:
            continue
        if not (isinstance(event, dict) and isinstance(event.get("type"), str)):
            raise UserError(f"Line {number} of {run} is no event. {advice}")
        if event["type"] == "input" and event.get("version", 1) not in range(1, RUN_FORMAT + 1):
            raise UserError(f"{run} was written by a newer mini-agent. Upgrade to open it.")
        events.append(event)
    if not events:
        raise UserError(f"{run} is empty. {advice}")
    return events
