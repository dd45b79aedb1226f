"""Code as action: what a script can do and cannot, the small request, and saved jobs."""

import asyncio
import json
import sys
import textwrap

import pytest
from support import ROOT, act, events_of, finish, observations, wait_for

from mini_agent.scripting import interpreter, literals

SALES = "shop,kind,amount\nAshby,sale,48210\nCorve,sale,27940\nCorve,refund,-310\n"
ROWS = 'rows = query(paths=["sales.csv"], sql="SELECT * FROM sales")\n'
TOTAL = ROWS + 'total = sum(row["amount"] for row in rows)\n'  # 75,840
JOB = '''"""Net sales. month: its folder."""
rows = query(paths=[args["month"] + "/sales.csv"], sql="SELECT * FROM sales")
write_file(path="started.txt", content="x")
for row in rows:
    assert row["kind"] in ("sale", "refund"), f"New kind of row: {row['kind']}"
write_file(path="net.txt", content=f"{sum(row['amount'] for row in rows):,.2f}")
'''


@pytest.fixture
def agent(build, work):
    (work / "sales.csv").write_text(SALES)
    return build("v15")


def code(text):
    return act("run_python", code=textwrap.dedent(text))


@pytest.fixture
def run(agent, model):
    def run(*replies, task="Do it."):
        model.will(*replies, *[finish()] * (replies[-1]["action"]["tool"] != "finish"))
        events = events_of(agent, task)
        assert events[-1]["reason"] == "done"
        return observations(events), events[-1]

    return run


def test_tools_are_functions_and_the_result_is_what_was_printed(run):
    [seen], _ = run(code(ROWS + 'print(rows[0], glob("*.csv"))'))
    assert seen["text"] == "{'shop': 'Ashby', 'kind': 'sale', 'amount': 48210.0} ['sales.csv']"


def test_a_failure_has_its_line_what_was_printed_and_what_was_written(run, agent):
    script = 'write_file(path="a.txt", content="x")\nprint("so far")\nread_file(path="gone.txt")'
    [seen], stop = run(code(script))
    assert seen["is_error"] and stop["files"] == ["a.txt"]
    for part in ("line 3", "gone.txt", "so far", "already written a.txt"):
        assert part in seen["text"]
    assert "[script] write_file" in asyncio.run(agent.commands["log"](""))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('print(read_file(path=".env"))', ".env"),
        ('print(read_file(path="../secret.txt"))', "outside"),
        ('print(open("/etc/passwd").read())', "PermissionError"),
        ('from pathlib import Path\nprint(Path("../secret.txt").read_text())', "PermissionError"),
        ('import os\nprint(os.getenv("OPENAI_API_KEY"))', "not supported"),
        ("import socket", "socket"),
        ('finish(answer="x")', "no function finish"),
        ('write_file(path="AGENTS.md", content="x")', "AGENTS.md"),
        ('write_file(path="a.txt", text="x")', "write_file(path: str, content: str"),
        ("while True: pass", "TimeoutError"),
        ('x = "a" * 10**10', "MemoryError"),
        ('while True: print("a" * 10**5)', "may print"),
        ("import time\ntime.sleep(9)", "TimeoutError"),
        ("while True:\n  try: nothing()\n  except NameError: pass", "limit"),
    ],
)
def test_what_a_script_cannot_do_is_an_error(script, cause, run, work, monkeypatch):
    monkeypatch.setitem(interpreter.LIMITS, "max_feed_duration_secs", 1)
    monkeypatch.setitem(interpreter.LIMITS, "max_suspensions", 100)
    (work / ".env").write_text("KEY=hunter2")
    (work.parent / "secret.txt").write_text("hunter2")
    [seen], stop = run(code(script))
    assert seen["is_error"] and cause in seen["text"] and "hunter2" not in seen["text"]
    assert not stop["files"]


def test_a_served_user_s_script_sees_only_their_files(build, model):
    build("v15", user="http:ann").workspace.write("pay.txt", b"hunter2")
    model.will(code('print(glob("**/*"), grep(pattern="hunter"))'), finish())
    assert observations(events_of(build("v15", user="http:bob")))[0]["text"] == "[] No matches."


def test_results_are_whole_and_are_no_repeats(run, work):
    for number in range(250):
        (work / f"f{number}.txt").write_text("hit\n" * (9_000 if not number else 1))
    script = """
        for _ in range(5):
            size = len(read_file(path="f0.txt"))
        print(len(glob("*.txt")), size, len(grep(pattern="hit").splitlines()))"""
    assert run(code(script))[0][0]["text"] == "250 36000 9249"


def test_a_script_ends_with_its_task_s_time(build, model):
    model.will(code("while True: pass"), finish())
    assert events_of(build("v15", max_seconds=2))[-1]["reason"] == "timeout"


@pytest.mark.parametrize(
    ("content", "levels"),
    [
        ('f"Net: ${total:,.0f}"', ["computed"]),
        ('f"{total * 1.17:,.0f}"', ["unverified"]),
        ("str(sum([total, 685]))", ["unverified"]),
        ('f"{total}, up 9,999"', ["computed", "unverified"]),
        ('"Ashby sold 48,210."', ["unverified"]),
        ('"{{SELECT 2 * max(rowid) FROM sales}}"', ["unverified"]),
        ('"{{SELECT max(amount) FROM sales}}"', ["computed"]),
    ],
)
def test_what_it_works_out_is_computed_and_what_it_spells_out_is_typed(content, levels, run):
    script = f'{TOTAL}write_file(path="r.md", paths=["sales.csv"], content={content})'
    assert [each["level"] for each in run(code(script))[1]["checks"]] == levels


def test_rows_that_it_worked_out_are_one_entry(run):
    rows = '[["a", "b"]] + [[r["shop"], round(r["amount"] / 12, 2)] for r in rows * 360]'
    script = f'{ROWS}write_xlsx(path="r.xlsx", sheets=[{{"name": "S", "rows": {rows}}}])'
    assert [each["level"] for each in run(code(script))[1]["checks"]] == ["computed"]


def test_only_what_is_printed_was_shown(run):
    script = code(TOTAL + 'print(total, rows[0]["amount"] / total, "or 5,555")')
    _, stop = run(script, finish("It is $75,840, 63.6% from Ashby. Corve sold 27,940, or 5,555."))
    assert [each["level"] for each in stop["checks"]] == ["matched"] * 2 + ["unverified"] * 2


def test_a_typed_file_is_no_source_for_a_script(run):
    own = act("write_file", path="own.txt", content="5555")
    _, stop = run(own, code('print(int(read_file(path="own.txt")) + 1)'), finish("It is 5,556."))
    assert stop["checks"][-1]["level"] == "unverified"


def test_the_page_and_the_meaning_check_show_the_script(run, agent, model):
    run(code(TOTAL + 'write_file(path="r.md", content=f"Net: ${total:,.0f}")'))
    page = asyncio.run(agent.commands["sources"](""))
    assert "Net: $75,840" in page and "C2:C4 (amount)" in page and "total = sum(row[" in page
    assert "total = sum(row[" in model.reviews[0]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("script", "constants"),
    [
        (
            'a = round(x[2] / 1000, 2); b = s[:40]; c = "-" * 40 + [m] * 6; d = date(2026, 11, 30)',
            [],
        ),
        ("if n > 500: y = [r for r in range(25)]\nview(path=p, page=14)\nassert t < 9999", []),
        ('a = x * 1.17 + 685; rows = [["a", -5555]]; b = float("3.3")', [1.17, 3.3, 685, 5555]),
        ('query(sql=f"SELECT a + 77 FROM {t} WHERE b > 500")', [77]),
        ('a = "(SELECT sum(x) FROM t"; query(sql=f"SELECT round(y + {a}), 2) + 77")', [77]),
    ],
)
def test_which_constants_reach_a_result(script, constants):
    assert sorted(literals.constants(script)) == constants


def test_a_factor_is_not_typed_where_a_result_happens_to_equal_it():
    assert literals.typed("pay = late * 35 + (200 if full else 0)") == {200}


def test_the_request_is_small_and_holds_still(run, model):
    write = act("write_docx", path="r.docx", markdown="Hello.")  # which the schema does not list
    seen, stop = run(
        act("describe", tools=["write_docx"]), write, act("remember", note="Be brief.")
    )
    assert "markdown: str" in seen[0]["text"] and stop["files"] == ["r.docx"]
    run(finish())
    first, *_, last = model.requests
    assert len(json.dumps(first)) <= 10_000 and len(json.dumps(first["response_format"])) <= 3_500
    assert "\nwrite_docx: Create a Word file" in first["messages"][0]["content"]
    assert first["messages"][0] == last["messages"][0] and "Be brief." in model.last_message
    assert first["response_format"] == last["response_format"]


def test_the_agent_runs_a_saved_job(run, work):
    (work / "nov").mkdir()
    (work / "nov/sales.csv").write_text(SALES)
    save = act("write_file", path="jobs/net.py", content=JOB)
    _, stop = run(save, code('run_job(path="jobs/net.py", args=["month=nov"])'))
    assert [(each["file"], each["level"]) for each in stop["checks"]] == [("net.txt", "computed")]


def test_a_job_s_constant_is_not_cleared_by_the_script_that_prints_it(run, work):
    (work / "j.py").write_text(TOTAL + "print(total + 685)")
    _, stop = run(code('print(run_job("j.py"))'), finish("It is 76,525."))
    assert [each["level"] for each in stop["checks"]] == ["unverified"]


@pytest.mark.parametrize(("more", "status"), [("", 0), ("Ashby,chargeback,-90\n", 1)])
def test_a_job_runs_with_no_model_or_stops_and_writes_nothing(more, status, shell, model, work):
    (work / "dec").mkdir()
    (work / "dec/sales.csv").write_text(SALES + more)
    (work / "net.py").write_text(JOB)
    done = shell.run("cli", "run", "net.py", "month=dec", "--sync")
    assert done.returncode == status and not model.requests, done.text
    if status:
        assert "New kind of row: chargeback" in done.text and not (work / "started.txt").exists()
        assert "started.txt" not in shell.run("cli", "files", "ls").text
    else:
        assert (work / "net.txt").read_text() == "75,840.00" and "Unverified" not in done.text


def test_a_job_with_no_model_names_a_figure_that_has_no_source(shell, work):
    (work / "sales.csv").write_text(SALES)
    (work / "j.py").write_text(TOTAL + "write_file(path='t.txt', content=str(total + 685))")
    done = shell.run("cli", "run", "j.py", "--sync")
    assert done.returncode == 0 and "685 is typed in" in done.text, done.text


def test_a_job_that_lacks_a_value_says_which(shell, work):
    (work / "net.py").write_text(JOB)
    done = shell.run("cli", "run", "net.py", "--sync")
    assert done.returncode == 1 and "Add month=VALUE" in done.text, done.text


@pytest.mark.slow
def test_each_remote_call_is_approved_and_made_once(shell, model, work, tmp_path):
    ledger = {"command": sys.executable, "args": ["-m", "mini_agent.demo.ledger"], "cwd": str(ROOT)}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"ledger": ledger}}))
    (work / "n.txt").write_text("a")
    script = """
        write_file(path="n.txt", content=read_file(path="n.txt") + "b")
        for period in ("H1", "H2", "H3"):
            print(ledger__post_totals(period=period, line_a=1, line_b=2, line_c=3))"""
    model.will(code(script), finish())
    done = shell.run("cli", "Go", "--sync", "--mcp", config, stdin="yes\nyes\nno\n")
    assert done.stderr.count("? Allow") == 3 and "did not allow" in model.last_message
    assert (work / "n.txt").read_text() == "ab"


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "sent"), [("no\n", 1), ("yes\n", 2)])
def test_after_a_crash_a_script_s_remote_call_is_put_to_the_user(
    answer, sent, shell, model, paying
):
    pytest.importorskip("dbos")
    log, config = paying(safe=["pay"])
    model.will(code(f"odd__pay(log={str(log)!r})"), finish())
    process = shell.start("cli", "Go", "--mcp", config)
    wait_for(lambda: log.exists() and log.read_text())
    process.kill()
    process.wait()
    done = shell.run("cli", "--continue", "--mcp", config, stdin=answer)
    assert done.returncode == 0 and "may have happened" in done.stderr
    assert log.read_text() == "paid\n" * sent
