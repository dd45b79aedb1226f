"""The command, the demo, and the models that need no key."""

import json
import re
import subprocess
import sys

import openpyxl
import pptx
import pytest
from support import TOTAL, act, environment, finish

from mini_agent.demo import samples, scenario

REPORTS = {"zh": "半年度汇报", "en": "half_year_report"}


def totals(folder, language):
    """The grand total in the workbook and in the deck's table, chart and summary."""
    book = openpyxl.load_workbook(folder / f"{REPORTS[language]}.xlsx", data_only=True)
    slides = pptx.Presentation(folder / f"{REPORTS[language]}.pptx").slides
    shapes = [shape for slide in slides for shape in slide.shapes]
    table = next(shape.table for shape in shapes if getattr(shape, "has_table", False))
    chart = next(shape.chart for shape in shapes if getattr(shape, "has_chart", False))
    summary = " ".join(shape.text for shape in slides[1].shapes if shape.has_text_frame)
    return {
        book.worksheets[0]["B6"].value,
        sum(cell.value for cell in book.worksheets[1][9][1:4]),
        int(table.cell(4, 1).text.replace(",", "")),
        sum(sum(series.values) for series in chart.plots[0].series),
        int(re.search(r"\d+(,\d+)+", summary)[0].replace(",", "")),
    }


@pytest.mark.parametrize("language", REPORTS)
@pytest.mark.slow
def test_the_report_follows_the_data(language, shell, work):
    done = shell.run("cli", "demo", "--lang", language, "--workdir", work)
    assert done.returncode == 0 and "scripted" in done.stdout and "password" in done.stdout
    assert totals(work, language) == {TOTAL}
    book = openpyxl.load_workbook(source := work / samples.LANGUAGES[language].workbook)
    book.active["B3"] = book.active["B3"].value + 1111
    book.save(source)
    assert shell.run("cli", "demo", "--lang", language, "--workdir", work).returncode == 0
    assert totals(work, language) == {TOTAL + 1111}


def test_no_script_holds_a_figure_from_the_data():
    for script in scenario.SCRIPTS.glob("v04-??.json"):
        numbers = re.findall(r"\d[\d,]{3,}", script.read_text(encoding="utf-8"))
        assert set(numbers) == {"2026", "0703"}


@pytest.mark.parametrize("stage", ["v01", "v02", "v03"])
def test_the_early_stages_have_demos(stage, shell):
    done = shell.run("cli", "demo", "--stage", stage)
    assert done.returncode == 0 and "scripted" in done.stderr
    assert ("not-a-real-secret" in done.text) == (stage == "v01")


@pytest.mark.parametrize("stage", ["v01", "v03"])
def test_you_can_play_the_model(stage, shell, work):
    (work / "a b.txt").write_text("the contents")
    typed = 'nonsense\n{"bad\nread_file path=a b.txt\nread_file\nnone.txt\n\n\nfinish Read it.\n'
    done = shell.run("cli", "--stage", stage, "--model", "you", "Read", stdin=typed)
    assert done.returncode == 0 and done.stderr.count("Not sent") == 2
    assert "the contents" in done.stderr and "Read it." in done.stdout
    done = shell.run("cli", "--stage", stage, "--model", "you", "Read")
    assert done.returncode == 1 and "Input ended" in done.text


def test_you_are_asked_for_what_is_missing_and_can_type_a_new_line(shell, work):
    typed = "write_file a.txt\none\\ntwo\nfinish Done.\n/log\ny\n"
    assert shell.run("v03", "--model", "you", "Write", stdin=typed).returncode == 0
    assert (work / "a.txt").read_text() == "one\ntwo"


def test_scripts_in_each_form(shell, work):
    replies = [act("glob", pattern="*"), finish("Scripted.")]
    forms = [json.dumps(replies), "\n".join(map(json.dumps, replies)), json.dumps(replies[:1]), "{"]
    for text, status in zip(forms, (0, 0, 1, 2), strict=True):
        (work / "s.json").write_text(text)
        done = shell.run("cli", "--model", "script:s.json", "Go")
        assert done.returncode == status and "script" in done.text


def test_parse_and_query_need_no_model(shell, work):
    (work / "a.csv").write_text("x,y\nb,1\nc,5")
    assert "| 3 | c | 5 |" in shell.run("cli", "parse", "a.csv").stdout
    assert "| 6 |" in shell.run("cli", "query", "SELECT sum(y) FROM a", "a.csv").stdout
    done = shell.run("cli", "parse", "missing.pdf")
    assert done.returncode == 2 and "Check the path" in done.stderr


def imported_by(*args):
    command = [sys.executable, "-X", "importtime", *args]
    log = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip().split(".")[0] for line in log.stderr.splitlines()}


def test_help_is_light_and_v03_needs_no_document_library():
    assert not imported_by("-m", "mini_agent", "--help") & {"openai", "pydantic", "rich"}
    heavy = {"openpyxl", "pptx", "docx", "lxml", "pypdfium2", "llama_cloud", "telegram"}
    assert not imported_by("-c", "import v04_doc_tools") & heavy


@pytest.mark.parametrize(
    ("stage", "failing", "succeeding"),
    [
        ("v07", "files line_a.docx\n", "files line_a.docx, line_b.docx, line_c.docx"),
        ("v08", "answer I filled in May", "answer I filled in May"),
        ("v09", "answer ", "Not finished"),
        ("v10", "[provider_error]", "answer I went through every month"),
        ("v15", "ask me again", "answer The workbooks are in 2026-04"),
    ],
)
@pytest.mark.slow
def test_later_demos_show_the_stage_before_failing(stage, failing, succeeding, shell):
    done = shell.run("cli", "demo", "--stage", stage)
    before, _, after = done.stdout.rpartition("   task ")
    assert done.returncode == 0 and failing in before and succeeding in after
    assert stage != "v08" or done.stderr.count("Sales!D6: 58650 -> 63400") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "shop", "kind"), [("en", "Bay", "chargeback"), ("zh", "西城", "拒付")]
)
def test_the_demo_s_job_stops_at_june_until_the_reader_mends_it(language, shop, kind, shell, work):
    done = shell.run("cli", "demo", "--stage", "v15", "--lang", language, "--workdir", work)
    assert done.returncode == 0 and len(list(work.glob("2026-04/*.xlsx"))) == 6
    june = ("cli", "run", "jobs/split.py", "month=2026-06", "--sync")
    done = shell.run(*june)
    assert done.returncode == 1 and kind in done.stderr and not list(work.glob("2026-06/*.xlsx"))
    job = work / "jobs/split.py"
    job.write_bytes(job.read_bytes().replace(b": -1}", f': -1, "{kind}": -1}}'.encode()))
    net = 4_148 + 4_165 + 4_182 + 4_199 - 464 - 940
    assert f"{shop}: {net:,}" in shell.run(*june).text


def test_a_file_name_may_stand_for_its_table(shell, work):
    (work / "a b.csv").write_text("x,y\nb,1\nc,5")
    for name in ("a b.csv", '"a b.csv"'):
        assert "| 6 |" in shell.run("cli", "query", f"SELECT sum(y) FROM {name}", "a b.csv").stdout
    assert 'FROM "a b" LIMIT' in shell.run("cli", "query", "SELECT z FROM a_b", "a b.csv").stderr
