"""`mini-agent grade`, on agents that lack one thing each, and on the two that the book gives."""

import re
import shutil
import sys

import pytest
from support import ROOT

from mini_agent.grading import checks, report, syllabus, trial
from mini_agent.person.language import Voice

AGENT = ROOT / "tests/flawed_agent.py"
ALL = [*checks.BASIC, *checks.HARDENED]
FLAWS = {
    "call": "Calls the model",
    "tool": "Offers the tool",
    "result": "Returns a result under the call's id",
    "several": "Handles several calls in one reply",
    "error": "Feeds an error back",
    "stop": "Stops at the answer, and prints it",
    "print": "Stops at the answer, and prints it",
    "limit": "Stops a model that never finishes",
    "cut": "Does not run a reply that was cut off",
    "json": "Survives arguments that are not JSON",
    "unknown": "Survives an unknown tool",
    "huge": "Cuts a huge result",
}


def misses(text):
    return re.findall(r"\[MISS\] (.*)", text)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.slow
def test_each_check_fails_on_an_agent_that_lacks_just_that(flaw, capsys):
    status = report.grade([sys.executable, "-S", str(AGENT), flaw])
    assert misses(said := capsys.readouterr().out) == [FLAWS[flaw]]
    assert status == (FLAWS[flaw] in [check.name for check in checks.BASIC])
    assert all(said.count(f" {part}: ") == 1 for part in ("Sent", "Expected", "Got", "Read"))


def test_every_check_has_a_flaw_and_a_section_in_both_languages():
    assert set(FLAWS.values()) == {check.name for check in ALL}
    for check in [*ALL, *(check for group in syllabus.CHAPTERS.values() for check in group)]:
        texts = [check.name, check.sent, check.expected]
        assert all(Voice("zh")(text) != text for text in texts), texts
        for section in (check.section, Voice("zh")(check.section)):
            page, heading = re.fullmatch(r'(\S+md).*["“](.*)["”]', section).groups()
            assert f"# {heading}\n" in (ROOT / page).read_text(encoding="utf-8")


def test_a_check_that_did_not_run_is_not_passed(capsys):
    report.grade([sys.executable, "-S", str(AGENT), "tool"])
    said = capsys.readouterr().out
    assert all(f"[not run] {check.name}" in said for check in checks.HARDENED)
    assert "Hardened: 0 of 4." in said


def test_a_wrong_id_is_refused_as_a_provider_would():
    assert "tool_call_id" in checks.reads(1, [sys.executable, "-S", str(AGENT), "id"])


def test_a_program_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr(trial, "SECONDS", 0.2)
    assert "no exit" in checks.calls_the_model(
        [sys.executable, "-c", "import time; time.sleep(600)"]
    )


@pytest.mark.parametrize("way", [["-S", "mine.py"], ["-S", "-m", "mine"]])
@pytest.mark.slow
def test_paths_in_the_command_still_resolve(way, shell, work):
    shutil.copy(AGENT, work / "mine.py")
    done = shell.run("cli", "grade", "--", sys.executable, *way, "none")
    assert done.returncode == 0 and "Basic: 7 of 7.\nHardened: 4 of 4." in done.stdout


@pytest.mark.parametrize("command", [[], ["--"], ["--", "no-such-program"]])
def test_a_bad_command_is_explained(command, shell):
    done = shell.run("cli", "grade", *command)
    assert done.returncode == 2 and "python my_agent.py" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "missed"), [("start/agent.py", checks.HARDENED), ("v01_agent.py", [])]
)
def test_the_books_agents(program, missed, shell):
    done = shell.run("cli", "grade", "--", sys.executable, ROOT / program)
    assert done.returncode == 0 and misses(done.stdout) == [check.name for check in missed]
    assert len((ROOT / "start/agent.py").read_text().splitlines()) <= 35
