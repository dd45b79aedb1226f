"""`mini-agent grade --stage`, on the five files and on agents that lack one thing each."""

import re
import sys

import pytest
from support import ROOT

from mini_agent.grading import chats, report, syllabus

FILES = sorted(ROOT.glob("v0?_*.py"))
FLAWS = {  # in the order of the checks
    "v02": "schema read print prose arguments unknown forever cut",
    "v03": "read sync credentials outside links escape early unasked overwrite",
    "v04": "parse failed csv attach pdf fill commas title total",
    "v05": "print stranger shared wait serial upload download long",
}
CASES = [
    pytest.param(stage, flaw, check.name, id=f"{stage}-{flaw}")
    for stage, group in syllabus.CHAPTERS.items()
    for flaw, check in zip(FLAWS[stage].split(), group, strict=True)
]
pytestmark = pytest.mark.slow


def flawed(flaw):
    return [sys.executable, "-S", str(ROOT / "tests/flawed_stages.py"), flaw]


@pytest.fixture
def impatient(monkeypatch):
    """These agents start at once, and some of their faults show only as a wait."""
    monkeypatch.setattr(chats, "PATIENCE", 8)


@pytest.mark.parametrize(("stage", "flaw", "name"), CASES)
def test_an_agent_with_one_fault_misses_just_that_check(stage, flaw, name, capsys, impatient):
    assert report.grade(flawed(flaw), stage) == 1
    assert re.findall(r"\[MISS\] (.*)", said := capsys.readouterr().out) == [name], said
    assert all(said.count(f" {part}: ") == 1 for part in ("Sent", "Expected", "Got", "Read"))


@pytest.mark.parametrize("stage", FLAWS)
def test_each_file_passes_its_grade_and_the_one_before_does_not(stage, shell):
    before, own = FILES[int(stage[1:]) - 2 :][:2]
    done = shell.run("cli", "grade", "--stage", stage, "--", sys.executable, own)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("[pass]") == len(syllabus.CHAPTERS[stage])
    assert shell.run("cli", "grade", "--stage", stage, "--", sys.executable, before).returncode == 1


def test_chapter_2s_own_program_passes(capsys):
    assert report.grade([sys.executable, str(ROOT / "start/structured.py")], "v02") == 0
