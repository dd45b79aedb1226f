"""With `mini-agent model --stand-ins`, the bare v04 and v05 run with no account."""

import json

import papers
import pytest
from support import act, finish, wait_for
from test_endpoint import Served

pytestmark = pytest.mark.slow


@pytest.fixture
def served(shell, tmp_path):
    def served(*replies):
        (script := tmp_path / "script.json").write_text(
            json.dumps({"version": 1, "replies": replies})
        )
        started.append(Served(shell, "--stand-ins", "--model", f"script:{script}"))
        return started[0]

    started = []
    yield served
    started[0].process.kill()


def test_bare_v04_reads_a_pdf_with_nobody_at_the_keyboard(served, shell, work):
    (work / "a.pdf").write_bytes(papers.pdf([["Item", "Cost"], ["Tea", "12"], ["Jam", "30"]]))
    report = act("write_file", path="a.md", paths=["a.pdf"], content="{{SELECT sum(Cost) FROM a}}")
    (stand_ins := served(report, finish())).process.stdin.close()
    shell.run("bare v04", "--sync", "Go", env=stand_ins.env | {"LLAMA_CLOUD_API_KEY": "any"})
    assert (work / "a.md").read_text() == "42"


def test_the_terminal_is_the_phone_of_bare_v05(served, shell, work):
    (work / "my notes.txt").write_text("old")
    edit = act("edit_file", path="downloads/my notes.txt", old="old", new="new")
    stand_ins = served(act("ask_user", question="Sure?"), edit, finish("Changed it."))
    bot = shell.start("bare v05", env=stand_ins.env)
    try:
        stand_ins.type('@"my notes.txt" Renew this\nYes\n')
        stand_ins.until("bot: Sure?")
        stand_ins.until("The user answered: Yes")
        wait_for((work / "phone/my notes.txt").exists)
        assert (work / "phone/my notes.txt").read_text() == "new"
    finally:
        bot.kill()
