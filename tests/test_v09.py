import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import act, events_of, failure, finish, observations, workbook

from mini_agent.checking import figure_tracer, figures, matcher, outputs, queries
from mini_agent.checking.facts import Shown
from mini_agent.demo import scenario

SUM = "SELECT sum(amount) FROM sales"  # 19,134.5


@pytest.fixture
def agent(build, work):
    (work / "sales.csv").write_text("line,amount\nA,14321.5\nB,4813\n")
    return build("v09")


@pytest.fixture
def run(model):
    """Play a task, and return its answer and the times that it was sent back."""

    def run(agent, *replies, task="Do it."):
        model.will(*replies)
        events = events_of(agent, task)
        errors = [each["text"] for each in observations(events) if each["is_error"]]
        assert all(text.startswith("Not finished") for text in errors), errors
        return events[-1]["answer"], errors

    return run


def query(sql, path="sales.csv"):
    return act("query", paths=[path], sql=sql)


def test_a_simple_task_is_left_alone(agent, run, model):
    assert run(agent, finish()) == ("All done.", []) and len(model.requests) == 1


def test_a_wrong_figure_goes_back_twice_and_is_then_shown_as_unverified(agent, run):
    answer, returns = run(agent, query(SUM), finish("Sales were 19,314.5, or about 19.1k."))
    assert len(returns) == 2 and "no source for 19,314.5" in returns[0]
    assert "Checked: 1 matched to a source, 1 unverified. A second reading" in answer
    assert "Sources: sales.csv" in answer and "Unverified: The answer" in answer


@pytest.mark.parametrize(
    ("sql", "said", "is_traced"),
    [
        ("SELECT 12000+345", "12,345", False),
        ("SELECT sum(amount)+500 FROM sales", "19,634.5", False),
        ("SELECT sum(amount), 500 FROM sales", "19,134.5", True),
        ("SELECT round(sum(amount) / 10000, 2) FROM sales", "1.91万", True),
        ("SELECT round(sum(amount) / 10000, 2) FROM sales", "1.91亿", False),
        ("SELECT sum(amount) * 1.13 FROM sales", "21,622", True),
    ],
)
def test_constants_in_a_query(sql, said, is_traced, agent, run):
    _, returns = run(agent, query(sql), finish(f"It is {said}."), task="Tax is 13%.")
    assert (not returns) == is_traced


@pytest.mark.parametrize(
    ("sql", "constants"),
    [
        ("SELECT 12345", [12345]),
        (queries.in_formula("=VLOOKUP(A2,B:E,4,0)+INDEX(C1:F9,2,3)+WEEKDAY(A1,2)"), []),
        (queries.in_formula("=IF(A2>500,B2*7.5%,SUM(B2:B9,685))"), [0.075, 685]),
        ("SELECT CAST('12345' AS REAL), 1000 * 100, 0x20", [12345, 1000, 32]),
        ("WITH t(x) AS (VALUES (77)) SELECT coalesce(y, 88) FROM t, u WHERE y > 99", [77, 88]),
        ("SELECT round(100 * a / b - 1, 2), sum(a) / 6 FROM t GROUP BY 2 LIMIT 50", []),
        ("SELECT CASE WHEN a BETWEEN 20 AND 30 THEN a ELSE 0 END + 40 FROM t", [40]),
    ],
)
def test_which_constants_reach_a_result(sql, constants):
    assert [value for _, value in queries.typed(sql)] == pytest.approx(constants)


def test_a_constant_inside_a_writer_is_no_source(agent, run):
    tables = [{"sql": "SELECT line, amount + 500 AS amount FROM sales", "total": "Total"}]
    content = {"markdown": "{{SELECT 777}}\n\n[table 1]", "tables": tables}
    answer, _ = run(
        agent, act("write_docx", path="r.docx", paths=["sales.csv"], **content), finish()
    )
    assert "777 is typed in" in answer and "a table of 2 row(s) (500 is typed in" in answer


def test_its_own_file_is_no_source_even_after_a_sync(agent, build, run):
    run(agent, act("write_file", path="own.csv", content="a,b\nx,5555\n"), finish())
    agent.workspace.sync()
    reads = act("parse", path="own.csv"), query("SELECT sum(b) FROM own", "own.csv")
    assert "no source for 5,555" in run(build("v09"), *reads, finish("It is 5,555."))[0]


def test_a_total_that_the_writer_adds_is_no_claim(agent, run):
    sheet = {"name": "S", "rows": [["a", "b"], ["x", 310], ["y", 425]], "total": "Total"}
    write = act("write_xlsx", path="r.xlsx", sheets=[sheet])
    answer, returns = run(agent, write, finish(), task="x is 310, y is 425.")
    assert not returns and "Checked: 2 matched to a source." in answer


def test_a_follow_up_may_cite_an_earlier_source_or_answer(agent, build, run):
    async def answer(question, options):
        return "The target is 2.5万"

    agent.ask = answer
    run(agent, query(SUM), act("ask_user", question="Is it 999?"), finish())
    assert not run(build("v09"), finish("19,135 against 25,000."))[1]
    assert run(build("v09"), finish("It is 999."))[1]


def test_only_what_an_edit_adds_is_checked(agent, run, work):
    (work / "b.xlsx").write_bytes(workbook(S=[["a", "b"], ["TBD", 4567]]))
    rows = [["y", 8910], ["z", {"formula": "=#REF!*100"}]]
    answer, _ = run(agent, act("edit_xlsx", path="b.xlsx", append=rows), finish())
    assert "8910" in answer and "formula error #REF!" in answer
    assert "4567" not in answer and "TBD" not in answer


def test_missing_files_placeholders_and_files_that_do_not_open(agent, run):
    note = act("write_file", path="n.md", content="Dear [insert name]")
    broken = act("write_file", path="b.ods", content="text")
    answer, _ = run(agent, note, broken, finish("See n.md and deck.pptx. There is no gone.txt."))
    assert "names deck.pptx" in answer and "names gone" not in answer
    assert "placeholder [insert name]" in answer and "b.ods could not be opened" in answer


def test_the_owners_checks_get_a_fresh_context(build, run, work, model):
    (work / "AGENTS.md").write_text("## Checks\n- Sign it.\n## Other\nBe brief.")
    write = act("write_file", path="n.md", content="Hello")
    model.verdicts.insert(0, {"objections": [], "broken_rules": ["n.md is unsigned"]})
    answer, returns = run(build("v09"), write, finish())
    assert answer == "All done." and "unsigned" in returns[0]
    system, files = model.reviews[0]["messages"]
    assert "Sign it" in system["content"] and "brief" not in system["content"]
    assert "Hello" in files["content"]
    model.verdicts = [failure(400, "No.")]
    answer, _ = run(build("v09"), write, finish())
    assert "Not checked: meaning, and the rules in AGENTS.md" in answer


def test_a_check_that_breaks_is_reported(agent, run, monkeypatch):
    monkeypatch.setattr(figure_tracer.Tracer, "in_answer", None)
    assert "Not checked: the result" in run(agent, finish())[0]


@pytest.mark.parametrize(
    ("script", "returns"), [("v04-en", 0), ("v04-zh", 0), ("v09-en", 1)], ids=str
)
@pytest.mark.slow
def test_the_demos(script, returns, build, work, model):
    play = scenario.prepare(*script.split("-"), work)
    replies = json.loads(play.script.read_bytes())["replies"]
    agent = build("v09")
    agent.ask = play.answer
    model.will(*replies)
    events = events_of(agent, play.task)
    assert sum("Not finished" in each["text"] for each in observations(events)) == returns
    assert len(model.requests) == len(replies)
    levels = {check["level"] for check in events[-1]["checks"]}
    assert "computed" in levels and "unverified" not in levels


LABELS = [
    "In 2026",
    "2026-06-30",
    "30 June",
    "May 15",
    "pages 14-19",
    "第37页",
    "6月30日",
    "INV-2041",
]
LABELS += ["sales_0703.csv", "Q3", "at 14:30", "slide 23", "3 files", "2025年"]
UNITS = ["", "%", "k", " million", "万", "亿", "bn"]


@given(st.floats(13, 1e5), st.integers(0, 3), st.sampled_from(UNITS), st.sampled_from(LABELS))
def test_a_figure_is_found_among_labels_and_matches_only_its_value(value, places, unit, label):
    written = f"{value:,.{places}f}{unit}"
    found = figures.find(f"14. {label}: it was {written} ({label}).")
    assert [each.text for each in found] == [written]
    low, high = found[0].span
    assert low <= value <= high < value * 1.1
    assert found[0].factor == figures.SCALES.get(unit.strip(), 1)


def unmatched(said, source):
    checks = matcher.checks([Shown(["source.md"], source)], "", [], figures.find(said))
    return [each.text for each in checks if each.level == "unverified"]


def test_a_heading_gives_its_unit_and_row_numbers_are_no_source():
    sheet = "| row | A |\n|---|---|\n| 1 | 单位：万元 |\n| 250 | 18.5 |"
    assert unmatched("185,000 and 250", sheet) == ["250"]


def test_file_names_with_spaces_or_none_around_them():
    assert not outputs.missing_files("已生成汇报.xlsx和my plan.md。", ["汇报.xlsx", "a/my plan.md"])
    assert outputs.missing_files("I wrote new_plan.md.", ["plan.md"]) == ["new_plan.md"]


@pytest.mark.parametrize(
    ("said", "source", "is_traced"),
    [
        ("| North | 7 |", "| 7000 |", False),
        ("It is 3 files.", "", True),
        ("Up 27%", "We sold 27 desks.", False),
        ("Up 27%", "| growth |\n|---|\n| 27 |", True),
        ("About 4k", "\n".join(f"| {4000 + n} |" for n in range(9)), False),
        ("The warranty is 18 months, and 50% is due.", "质保期为一年半，先付一半。", True),
        ("Pay within 2 weeks.", "Pay within 14 days.", True),
        ("Pay within 14 weeks.", "Pay within 14 days.", False),
        ("From 6.30 pm we run 15.1. Ring (330) 555 0147.", "v15.1", True),
        ("1.1 Keep it dry.\n1.2 Report damage under 1.1.", "", True),
        ("| Shop | Cost, £000 |\n|---|---|\n| A | 1,284 |", "| cost |\n|---|\n| 1284300 |", True),
        ("It was 120元.", "| 金额（万元） |\n|---|\n| 120 |", False),
        ("From 1,840 to 2,110: up 270, or 14.7%.", "1840 2110", True),
        ("From 1,840 to 2,110: up 280.", "1840 2110", False),
        ("It was 1,840, then 2,110. That is 3,950 in all.", "1840 2110", True),
        ("It came to 3,950.", "1840 2110", False),
        ("|a|n|\n|---|---|\n|x|31|\n|y|42|\n|z|55|\n|Total|128|", "31 42 55", True),
        ("|a|n|\n|---|---|\n|x|31|\n|y|42|\n|z|55|\n|Total|138|", "31 42 55", False),
        ("Of 4,145:\n|who|n|\n|---|---|\n|Cy|1,520|\n\nCy has 37%.", "4145 1520", True),
        ("Of 4,145:\n|who|n|\n|---|---|\n|Cy|1,520|\n\nCy has 39%.", "4145 1520", False),
        (
            "12 月 30 日，已乘 10,000，转了 90°。",
            "|金额（万元）|\n|---|\n|3.5|",
            True,
        ),
        ("| Teodor | 7 |", "| pay |\n|---|\n| 688.22 |", False),
        ("$2,400 with 15% off is $2,040.", "2400, 15%", True),
    ],
)
def test_small_vague_and_percent_figures(said, source, is_traced):
    assert (not unmatched(said, source)) == is_traced


def test_with_no_files_a_figure_is_marked_and_costs_no_second_call(build, run):
    answer, returns = run(build("v09"), finish("A year has 365 days."))
    assert not returns and "Unverified" in answer
