"""Run the office tasks with a model, and print pass rate, steps, tokens and time.

Transcripts go to runs/. Run the same command again to resume; delete them to start afresh.
Improve prompts from the tuning half only, so that the other half stays a fair test.
"""

import re
from itertools import product
from pathlib import Path

from office.running import HALVES, LEVELS, chosen, line, result_of, warm_up

from mini_agent.cli.commands import stage_parser
from mini_agent.cli.stages import stage, usual
from mini_agent.errors import UserError
from mini_agent.settings import load
from mini_agent.terminal import running


def main() -> int:
    parser = stage_parser("eval", __doc__, None)
    parser.add_argument(
        "--only", nargs="+", default=[], help="easy, hard, editing, tuning, held-out, or names"
    )
    parser.add_argument("--out", type=Path, help="default: runs/MODEL-STAGE")
    args = parser.parse_args()
    settings = load(args)
    args.stage = args.stage or usual(settings)
    if args.stage < "v03":
        raise UserError("The tasks need a sandbox: use --stage v03 or later.")
    tasks = chosen(args.only)
    folder = args.out or Path("runs", re.sub(r"[^\w.]+", "-", f"{settings.model}-{args.stage}"))
    folder.mkdir(parents=True, exist_ok=True)
    running.announce(settings)
    if not all((folder / f"{task.name}.jsonl").exists() for task in tasks):
        warm_up(stage(args.stage).build, settings)
    results = {}
    for task in tasks:
        results[task] = stop = result_of(task, stage(args.stage).build, settings, folder)
        print(line(task.name, [stop]), stop["reason"], flush=True)
    print(f"\n{settings.model}, {args.stage}. Means for one task. Transcripts: {folder}")
    for group in [*product(LEVELS, HALVES), *product(LEVELS), ()]:
        if stops := [results[t] for t in tasks if set(group) <= {t.level, t.half}]:
            print(line(" ".join(group) or "all", stops))
    return 0


if __name__ == "__main__":
    running.exit_with(main)
