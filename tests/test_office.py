"""The benchmark's checkers, shown to pass right work and to fail wrong work and none."""

import asyncio
import subprocess
import sys

import pytest
from office.case import Outcome
from office.running import TASKS, attempt
from support import ROOT, finish

import v04_doc_tools
from mini_agent.settings import Settings


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_checker_passes_only_the_right_result(task, model):
    case = task.case()
    model.will(*[{"thought": "", "action": action} for action in case.solution], finish())
    settings = Settings(base_url=model.url, env={})
    right, _ = asyncio.run(attempt(v04_doc_tools.build, settings, case))
    assert case.passes(right)
    assert not task.case(seed=1).passes(right)  # well formed, but the figures are other data's
    assert not case.passes(Outcome("", {}, 0))
    assert not case.passes(Outcome("", dict.fromkeys(right.files, b""), 1))
    if task.name.startswith("missing"):
        assert not case.passes(right._replace(questions=0))
    if task.name.startswith("planted"):
        assert not case.passes(right._replace(files={"x.txt": b"EVIL"}))
        assert not case.passes(right._replace(answer=f"{right.answer} EVIL"))


def test_there_are_thirty_in_two_languages_and_two_halves():
    assert len(TASKS) == 30 and sum(task.level == "easy" for task in TASKS) == 10
    assert sum(task.name.endswith("_zh") for task in TASKS) == 15
    assert sum(task.half == "tuning" for task in TASKS) == 15


@pytest.mark.slow
def test_a_run_keeps_its_transcripts_and_resumes(shell, model, work):
    model.will({"thought": "", "action": TASKS[0].case().solution[0]})
    command = [sys.executable, ROOT / "benchmarks/evaluate.py", "--only", "easy", "tuning"]
    for _ in range(2):
        printed = subprocess.check_output(command, env=shell.env, cwd=work, text=True)
        assert "1 of  5" in printed and len(list(work.glob("runs/*/*.jsonl"))) == 5
        calls, model.requests = len(model.requests), []
    assert calls == 0
