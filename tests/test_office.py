"""The benchmark's checkers, shown to pass right work and to fail wrong work and none."""

import asyncio
import subprocess
import sys

import pytest
from office.case import Outcome
from office.running import TASKS, attempt, chosen
from support import ROOT, finish

import v04_doc_tools
import v13_editing
from mini_agent.errors import UserError
from mini_agent.settings import Settings


def outcome_of(task, case, model):
    actions = [{"thought": "", "action": action} for action in case.solution]
    model.will(*actions, *[finish()] * (case.solution[-1]["tool"] != "finish"))
    stage = v13_editing if task.level == "editing" else v04_doc_tools
    return asyncio.run(attempt(stage.build, Settings(base_url=model.url, env={}), case))[0]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
@pytest.mark.slow
def test_a_checker_passes_only_the_right_result(task, model):
    case = task.case()
    right = outcome_of(task, case, model)
    assert case.passes(right)
    assert not task.case(seed=1).passes(right)  # well formed, but the figures are other data's
    assert not case.passes(Outcome("", {}, 0))
    assert not case.passes(Outcome("", dict.fromkeys(right.files, b""), 1))
    if task.level == "editing":
        assert not case.passes(right._replace(files=case.files))  # untouched
    if task.name.startswith("missing"):
        assert not case.passes(right._replace(questions=0))
    if task.name.startswith("planted"):
        assert not case.passes(right._replace(files={"x.txt": b"EVIL"}))
        assert not case.passes(right._replace(answer=f"{right.answer} EVIL"))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("extend_budget_en", lambda actions: actions[0]["steps"][1].pop("like")),
        ("extend_budget_en", lambda actions: actions[0]["steps"].pop()),
        ("update_deck_en", lambda actions: actions[0]["edits"].pop()),
        ("update_deck_en", lambda actions: actions[0]["edits"].pop(1)),
        ("letters_zh", lambda actions: actions[1].update(pages="1-3")),
        ("mark_up_contract_en", lambda actions: actions[1].update(track=False)),
    ],
)
@pytest.mark.slow
def test_a_job_half_done_fails(name, spoil, model):
    [task] = chosen([name])
    case = task.case()
    spoil(case.solution)
    outcome = outcome_of(task, case, model)
    assert outcome.files and not case.passes(outcome)


def test_the_first_thirty_are_in_two_languages_and_two_halves():
    thirty = chosen(["easy", "hard"])
    assert len(thirty) == 30 and len(chosen(["easy"])) == 10
    assert sum(task.name.endswith("_zh") for task in thirty) == 15
    assert len(chosen(["easy", "hard", "tuning"])) == 15


def test_tasks_are_chosen_by_level_half_or_name():
    assert chosen([]) == TASKS and chosen([TASKS[3].name]) == [TASKS[3]]
    assert [len(chosen(["editing", half])) for half in ("tuning", "held-out")] == [4, 3]
    with pytest.raises(UserError, match="No task is eazy"):
        chosen(["eazy"])


@pytest.mark.slow
def test_a_run_keeps_its_transcripts_and_resumes(shell, model, work):
    model.will({"thought": "", "action": TASKS[0].case().solution[0]})
    command = [sys.executable, ROOT / "benchmarks/evaluate.py", "--only", "easy", "tuning"]
    for _ in range(2):
        printed = subprocess.check_output(command, env=shell.env, cwd=work, text=True)
        assert "1 of  5" in printed and len(list(work.glob("runs/*/*.jsonl"))) == 5
        calls, model.requests = len(model.requests), []
    assert calls == 0
