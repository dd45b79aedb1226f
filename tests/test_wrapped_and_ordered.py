"""A phrase over two lines, the order of a pattern's files, and names that differ only in case."""

import asyncio
import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from mini_agent.documents import file_search, paths
from mini_agent.readers.document import Page


@pytest.mark.parametrize(
    ("text", "pattern", "count"),
    [
        ("may be carried \n over into", "carried over", 1),
        ("年假可以结\n转到下一年", "结转", 1),
        ("a reim-\nbursement", "reimbursement", 1),
        ("a well-\nknown rule", "well-known", 1),
        ("| carried<br>over | 2 |", "carried over", 1),
        ("first\nleave", ".*leave", 1),
        ("carried\n\nover", "carried over", 0),
        ("the\nrapist", "therapist", 0),
        ("| Ann | 1 |\n| Bob | 2 |", "Ann.*Bob", 0),
    ],
)
def test_a_phrase_may_wrap(text, pattern, count):
    assert (
        len(file_search._hits([file_search._Text("a", [Page("Page 1", text)])], pattern)) == count
    )


def test_in_a_pdf_a_hyphen_at_the_end_of_a_line_is_read_both_ways(build, use, work):
    canvas = Canvas(data := io.BytesIO())
    for place, line in enumerate(["It is a well-", "known reim-", "bursement, carried", "over."]):
        canvas.drawString(72, 700 - 14 * place, line)
    canvas.save()
    (work / "a.pdf").write_bytes(data.getvalue())
    agent = build("v04")
    for pattern in ("well-known", "reimbursement", "carried over"):
        assert "a.pdf (page 1)" in use(agent, "grep", pattern=pattern)["text"]


def test_a_phrase_wraps_in_prose_but_not_between_records(build, use, work):
    for name in ("a.txt", "b.csv"):
        (work / name).write_text("may be carried\nover to March\n")
    found = use(build("v04"), "grep", pattern="carried over")["text"]
    assert found == "a.txt:1: may be carried over to March"


def test_a_pattern_gives_its_files_in_natural_order(build, use, work):
    names = ["a2.txt", "A9.txt", "a10.txt", "b1.txt"]
    for name in names:
        (work / name).write_text(name)
    use(agent := build("v04"), "read_file", path="b1.txt")
    assert asyncio.run(paths.expand(agent.workspace, ["*.txt"])) == names
    assert asyncio.run(paths.expand(agent.workspace, names[::-1])) == names[::-1]


def test_two_copies_may_not_differ_only_in_case(build, use, work):
    copies = [
        {"source": "a.txt", "target": "o/Same.txt"},
        {"source": "b.txt", "target": "O/same.txt"},
    ]
    for each in copies:
        (work / each["source"]).write_text(each["source"])
    seen = use(agent := build("v13"), "copy_files", files=copies)
    assert seen["is_error"] and "one file on Windows" in seen["text"]
    assert not agent.workspace.versions()
