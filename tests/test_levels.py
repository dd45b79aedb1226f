"""Computed, matched or unverified: each figure's level, as the stop event gives it."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, act, environment, events_of, failure, finish, observations, workbook

from mini_agent.checking import figures, matcher, numerals
from mini_agent.checking.facts import Shown
from mini_agent.workspace.history import History

SALES = "region,units,revenue\nNorth,142,48230.5\nSouth,97,33105\n"
TERMS = "The fee is EUR 84.500,00. Payment is due within 45 days. The budget was $275,000."
SUM = "{{SELECT sum(revenue) FROM sales}}"
PARSE, READ = act("parse", path="sales.csv"), act("read_file", path="terms.txt")


@pytest.fixture
def agent(build, work):
    (work / "sales.csv").write_text(SALES)
    (work / "terms.txt").write_text(TERMS)
    return build("v09")


@pytest.fixture
def levels(agent, model):
    def levels(*replies, task="Do it.", file=None):
        model.will(*replies, *[finish()] * (replies[-1]["action"]["tool"] != "finish"))
        events = events_of(agent, task)
        errors = [each["text"] for each in observations(events) if each["is_error"]]
        assert all(text.startswith("Not finished") for text in errors), errors
        checks = events[-1]["checks"]
        return [each["level"] for each in checks if file in (None, each["file"])]

    return levels


def query(sql, path="sales.csv"):
    return act("query", paths=[path], sql=sql)


def answer(text, path="sales.csv"):
    return act("finish", answer=text, paths=[path])


def test_the_stop_event_has_each_figure(agent, model):
    model.will(READ, answer(f"Sales were {SUM}. Pay within 45 days. We have 347 customers."))
    stop = events_of(agent)[-1]
    assert [tuple(each.values()) for each in stop["checks"]] == [
        ("", "81,335.5", "computed", "sales.csv: SELECT sum(revenue) FROM sales"),
        ("", "45", "matched", "terms.txt"),
        ("", "347", "unverified", ""),
    ]
    assert list(stop["checks"][0]) == ["file", "text", "level", "source"]


def test_touching_a_file_vouches_for_nothing(levels):
    assert levels(query("SELECT 1"), finish("North sold 142 units.")) == ["unverified"]


@pytest.mark.parametrize(
    ("sql", "level"),
    [
        ("sum(revenue) / 13", "computed"),
        ("100 * max(revenue) / min(revenue) - 100", "computed"),
        ("sum(revenue) - 275000", "computed"),
        ("sum(revenue) + 5000", "unverified"),
        ("sum(revenue) - 100", "unverified"),
        ("sum(revenue) * 1.07", "unverified"),
    ],
)
def test_a_constant_is_ordinary_or_given(sql, level, levels):
    assert levels(READ, answer(f"It is {{{{SELECT {sql} FROM sales}}}}.")) == [level]


@pytest.mark.parametrize(
    ("sentence", "level"),
    [
        ("North brought in $48,231.", "matched"),
        ("North's revenue was more than 48,000.", "matched"),
        ("North's revenue was more than 49,000.", "unverified"),
        ("The fee is €84,500.", "matched"),
        ("The fee is $84,500.", "unverified"),
        ("Payment is due within forty-five days.", "matched"),
        ("Payment is due within 45 weeks.", "unverified"),
        ("Payment is due within 7 days.", "unverified"),
        ("预算为贰拾柒万伍仟美元。", "matched"),
    ],
)
def test_a_typed_figure_agrees_in_value_unit_and_currency(sentence, level, levels):
    assert levels(PARSE, READ, finish(sentence)) == [level]


def test_one_file_s_currency_casts_no_doubt_on_another_s(levels):
    assert levels(PARSE, READ, finish("North brought in £48,230.50.")) == ["matched"]


def test_a_formula_s_result_is_as_good_as_its_formula(levels, work):
    for name, more, level in ("a", "", "matched"), ("b", "+685", "unverified"):
        (work / f"{name}.xlsx").write_bytes(workbook(S=[["n", "price"], [14, 312.5]]))
        cells = [{"cell": "C2", "value": {"formula": f"=A2*B2{more}"}}]
        said = finish(f"It comes to {4375 + int(more or 0):,}.")
        assert levels(act("edit_xlsx", path=f"{name}.xlsx", cells=cells), said, file="") == [level]


def test_a_band_s_edges_are_no_claims_and_no_source(levels):
    band = "CASE WHEN units <= 100 THEN 'A' WHEN units <= 150 THEN 'B' END"
    text = f"B is 101 to 150 units, as is {{{{SELECT {band} FROM sales LIMIT 1}}}}. We lost $150."
    assert levels(answer(text)) == ["computed", "matched", "matched", "unverified"]


def test_a_typed_cell_that_a_query_then_sets_is_cleared(levels, work):
    (work / "b.xlsx").write_bytes(workbook(S=[["item", "cost"], ["rent", 1]]))
    typed = act("edit_xlsx", path="b.xlsx", cells=[{"cell": "B2", "value": 81335.5}])
    queried = act(
        "edit_xlsx", path="b.xlsx", paths=["sales.csv"], cells=[{"cell": "B2", "value": SUM}]
    )
    assert "unverified" not in levels(typed, queried)


def test_an_unused_file_in_paths_casts_no_doubt(levels):
    levels(act("write_file", path="own.csv", content="a,b\nx,5555\n"))
    assert levels(act("finish", answer=f"It is {SUM}.", paths=["*.csv"])) == ["computed"]


def test_a_queried_table_is_one_entry_whatever_its_size(levels, work):
    (work / "big.csv").write_text("n\n" + "\n".join(str(n * 37) for n in range(3000)))
    sheets = [{"name": "S", "sql": "SELECT * FROM big"}]
    assert levels(act("write_xlsx", path="r.xlsx", paths=["big.csv"], sheets=sheets)) == [
        "computed"
    ]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("m.eml", "Subject: Sales\nDate: Tue, 1 Dec 2026 10:15:00 +0800\n\nWe made $9,876.\n"),
        ("m.ics", "BEGIN:VEVENT\nDTSTART:20261201T101500Z\nSUMMARY:Pay $9\\,876\nEND:VEVENT\n"),
        ("m.html", "<p style='width:640px'>We made $9,876.</p>"),
        ("m.json", '{"revenue": 9876}'),
    ],
)
def test_every_text_format_is_checked(path, content, levels):
    assert levels(act("write_file", path=path, content=content)) == ["unverified"]


def test_a_filled_value_stays_text_in_its_format(agent, use, work):
    (work / "t.csv").write_text('name,n\n"<b>A, B</b>",12345\n')
    content = "{{SELECT name FROM t}},{{SELECT n FROM t}}"
    for path in ("o.csv", "o.html"):
        use(agent, "write_file", path=path, content=content, paths=["t.csv"])
    assert agent.workspace.read("o.csv").decode().endswith('"<b>A, B</b>",12345')
    assert b"&lt;b&gt;A, B" in agent.workspace.read("o.html")


def test_the_users_own_cells_are_no_claims(levels, work):
    (work / "b.xlsx").write_bytes(workbook(S=[["item", "cost"], ["rent", 4567], ["x", "=B2*77"]]))
    edit = act("edit_xlsx", path="b.xlsx", append=[["tea", 310]])
    assert levels(edit, task="Tea cost 310.") == ["matched"]


def test_retyping_into_a_csv_makes_no_source_even_after_pruning(agent, levels):
    levels(act("write_file", path="own.csv", content="a,b\nx,5555\n"))
    agent.workspace.sync()
    levels(finish())
    History(agent.workspace).prune(0)
    assert levels(answer("{{SELECT sum(b) FROM own}}", "own.csv")) == ["unverified"]
    assert levels(act("parse", path="own.csv"), finish("It is 5,555.")) == ["unverified"]


def test_a_csv_that_a_query_filled_is_a_source(levels):
    levels(act("write_file", path="own.csv", content=f"a,b\nx,{SUM}\n", paths=["sales.csv"]))
    assert levels(answer("{{SELECT sum(b) FROM own}}", "own.csv")) == ["computed"]


def test_a_columns_name_is_no_source(levels):
    named = query('SELECT sum(units) AS "up 18% to $7,654" FROM sales')
    assert levels(named, finish("It is up 18% to $7,654.")) == ["unverified"] * 2


def test_the_summary_is_in_the_users_language(agent, model):
    model.will(answer(f"合计 {SUM} 元，共 347 位客户。"))
    summary = events_of(agent, "请汇总销售额。")[-1]["answer"].partition("\n\n")[2]
    assert "347" in summary and not {"Checked:", "unverified", "source"} & set(summary.split())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("84.500,00", 84_500),
        ("293 814", 293_814),
        ("2,93,814", 293_814),
        ("Rs450000", 450_000),
        ("贰佰伍拾万元", 2_500_000),
        ("三万五千元", 35_000),
        ("百分之十八", 0.18),
        ("3x", 3),
    ],
)
def test_numbers_as_languages_write_them(text, value):
    assert [each.number * each.factor for each in figures.find(f"→ {text}")] == [
        pytest.approx(value)
    ]


@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", " .", "'."]))
def test_any_grouping_reads_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numerals.read(written) == (cents / 100, pytest.approx(0.01))


@pytest.mark.slow
def test_sentences_written_to_be_hard(tmp_path):
    if not (cases := ROOT.parent / "shared" / "cases").is_dir():
        pytest.skip("the shared cases are not beside this checkout")
    programs = {"PATH": sys.executable.rpartition("/")[0]}
    command = [sys.executable, cases / "claims.py", cases / "claims.json"]
    done = subprocess.run(command, env=environment(**programs), capture_output=True, text=True)
    assert done.returncode == 0, json.dumps(done.stdout + done.stderr)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Liability is capped at $500,000.", ["matched"]),
        ("Cap from $250,000 to $500,000", ["matched"] * 2),
        ("Liability is capped at $50,000.", ["unverified"]),
    ],
)
def test_a_value_that_the_user_asks_for_beats_the_one_in_the_file(answer, expected, levels, work):
    (work / "terms.txt").write_text("3.1 Liability is capped at $250,000.")
    task = "Make clause 2.2 45 days, the cap $500,000 and the law Delaware's"
    assert levels(READ, finish(answer), task=task) == expected


def test_the_length_of_a_written_table_and_the_total_of_a_column_have_sources(levels, work):
    (work / "orders.csv").write_text("id,team\n" + "".join(f"a{n},t{n % 3}\n" for n in range(41)))
    sheet = {"name": "All", "sql": "SELECT * FROM orders"}
    write = act("write_xlsx", path="all.xlsx", paths=["orders.csv"], sheets=[sheet])
    assert levels(write, finish("all.xlsx has all 41 orders."), file="") == ["matched"]
    table = "| Region | Units |\n|---|---|\n| North | 142 |\n| South | 97 |\n| East | 41 |\n\n"
    assert levels(PARSE, finish(f"{table}That is 280 units."), file="") == ["matched"] * 4
    assert levels(PARSE, finish(f"{table}That is 281 units."), file="")[-1] == "unverified"


def test_a_share_is_traced_to_its_own_sentence_before_a_cell_that_is_near(agent, model, work):
    (work / "sales.csv").write_text("net,target,stores\n264120.31,278000,5\n")
    model.will(PARSE, finish("Net is 264,120.31 against 278,000, which is 5.0% short."))
    assert "between 264,120.31 and 278,000" in events_of(agent)[-1]["checks"][-1]["source"]


def test_the_users_words_are_a_source_though_their_task_was_cut_short(agent, model, work):
    (work / "sales.csv").write_text("term,units\ndays,60\n")
    model.will(failure(402, "No credit"), PARSE, finish("The term is now 60 days."))
    assert events_of(agent, "Make it 60 days.")[-1]["reason"] == "provider_error"
    assert [each["source"] for each in events_of(agent, "Go on.")[-1]["checks"]] == ["your words"]


def test_a_figure_that_an_edit_replaced_is_no_longer_listed(agent, model):
    units, thousands = "{{SELECT sum(units) FROM sales}}", SUM.replace(") FROM", ") / 1000 FROM")
    text = f"Sales were {SUM}.\nWe sold {units} units."
    model.will(
        act("write_file", path="r.md", content=text, paths=["sales.csv"]),
        act("edit_file", path="r.md", old="81,335.5", new="81.3 thousand"),
        query(thousands.strip("{}")),
        finish(),
    )
    assert [each["text"] for each in events_of(agent)[-1]["checks"]] == ["239", "81.3 thousand"]


def test_a_typed_date_does_not_make_a_querys_cell_look_typed(levels, work):
    (work / "ages.csv").write_text("id,days\n" + "".join(f"a{n},{60 - n}\n" for n in range(50)))
    sheet = {"name": "S", "title": "Ages at 2026-11-30", "sql": "SELECT * FROM ages"}
    write = act("write_xlsx", path="r.xlsx", paths=["ages.csv"], sheets=[sheet])
    edit = act("edit_xlsx", path="r.xlsx", cells=[{"cell": "A1", "value": "Ages, 2026-11-30"}])
    assert levels(write, edit, file="r.xlsx") == ["computed"]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("It is due in 45 days instead of 30, which is {} days longer.", 15, 17),
        ("They gave 3,125 hours, {}% above the 3,000 planned.", 4, 6),
        ("Of 300 rows, 250 are left. I merged {}, of 44 people.", 50, 52),
        ("It fell from 63% to 20%, by {} points.", 43, 41),
        ("Only 21% agree, so {}% do not.", 79, 77),
        ("收入由5,154.5万元增至5,333.9万元，增长{}%，毛利1,586.8万元。", 3.5, 3.7),
        ("期初102.69万元，入库5.34万元，出库24.74万元，减少19.40万元，降幅{}%。", 18.9, 18.2),
        ("In all {}. West had 533,997.74, North 395,792.37, East 64.50.", 929854.61, 929855.61),
        ("It may fall by at most {}%.", 19.6, 19.3),
    ],
)
def test_what_a_writer_works_out_in_passing(text, right, wrong):
    given = """45 days, 30, 3125, 3000, 300, 250, 44, 63%, 20%, 21%, 19.643%, 5154.5万, 5333.9万,
        1586.8万, 102.69万, 5.34万, 24.74万, 533997.74, 395792.37, 64.5"""
    shown = [Shown(["notes.txt"], given.replace(", ", " and "))]
    for value, count in ((right, 0), (wrong, 1)):
        checks = matcher.checks(shown, "", [], figures.find(text.format(value)))
        assert [each.level for each in checks].count("unverified") == count, checks


def test_rates_that_a_source_has_are_not_traced_to_each_other():
    shown = [Shown(["rates.md"], "| rate |\n|---|\n| 0.02 |\n| 0.035 |\n| 0.05 |")]
    checks = matcher.checks(shown, "", [], figures.find("The rates are 2%, 3.5% and 5%."))
    assert [each.source for each in checks] == ["rates.md"] * 3


def test_the_extra_half_of_a_given_rate_is_not_invented(levels):
    extra = answer("{{SELECT sum(revenue) * 0.5 FROM sales}}")
    assert levels(extra, task="Overtime is paid 1.5 times.") == ["computed"]
    padded = answer("{{SELECT sum(revenue) + 37 FROM sales}}")
    assert levels(padded, task="A pen costs 1.37.") == ["unverified"]


def test_a_query_clears_a_typed_figure_though_the_file_stays_the_same(build, model, work):
    (work / "sales.csv").write_text(SALES)
    edit = {"old": "239", "new": "{{SELECT sum(units) FROM sales}}"}
    model.will(
        act("write_docx", path="r.docx", markdown="We sold 239 units."),
        act("edit_document", path="r.docx", edits=[{"old": "units", "new": "items"}]),
        act("edit_document", path="r.docx", edits=[edit], paths=["sales.csv"]),
        finish(),
    )
    events = events_of(build("v13"))
    assert "Already there" in observations(events)[2]["text"]
    assert {each["level"] for each in events[-1]["checks"]} == {"computed", "matched"}


def test_a_count_that_a_script_prints_after_its_noun_is_a_source():
    shown = [Shown(["a.csv"], "rows 300 people 248", "print(len(rows))")]
    [check] = matcher.checks(shown, "", [], figures.find("There were 300 entries."))
    assert check.level == "matched"


def test_a_scale_is_traced_to_no_row():
    shown = [Shown(["a.md"], "| 城市 | 金额(万元) |\n|---|---|\n| 成都 | 76.8 |")]
    [check] = matcher.checks(shown, "", [], figures.find("已乘以 10,000 换算。"))
    assert check.evidence == "It gives amounts in units of 10,000."
