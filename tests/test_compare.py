import asyncio
import re

import papers
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import workbook

from mini_agent.documents import comparison, diffs
from mini_agent.documents.alignment import changes
from mini_agent.errors import UserError

CLAUSES = [
    "2.2 Invoices are due in 30 days.",
    "3.1 The cap is $250,000.00 a year.",
    "4.1 Each party shall not disclose it.",
]
ROWS = [["Item", "Cost"], ["Rent", 100], ["Power", 20], ["Total", "=SUM(B2:B3)"]]


def differences(kind, old, new, new_kind=None):
    text = comparison._compared(f"old.{kind}", old, f"new.{new_kind or kind}", new)
    return re.findall(r"(?m)^\d+\. (.*)", text)


def test_a_number_that_has_become_text_differs_but_not_from_a_csv_file():
    old, new = (workbook(S=[["Item", "Cost"], ["Rent", cost]]) for cost in (100, "100"))
    assert differences("xlsx", old, new) == ["S!B2 (Rent, Cost): [-100-]{+'100'+}"]
    assert differences("xlsx", old, b"Item,Cost\nRent,100\n", "csv") == []


def test_a_changed_figure_and_a_dropped_not_are_two_differences():
    theirs = [each.replace("30", "45").replace("not ", "") for each in CLAUSES]
    files = "ours.docx", papers.word(*CLAUSES), "theirs.docx", papers.word(*theirs)
    first, one, two, last = asyncio.run(comparison.compare(*files)).splitlines()
    assert first.startswith("2 difference(s)") and last == comparison.NOT_COMPARED
    assert one.endswith("2.2 Invoices are due in [-30-]{+45+} days.")
    assert two.endswith("4.1 Each party shall [-not-] disclose it.")


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("乙方不得转让本合同。", "乙方得转让本合同。", "乙方[-不-]得转让本合同。"),
        ("应于30日内付款。", "应于45日内付款。", "应于[-30-]{+45+}日内付款。"),
        ("Pay 1,250.00 now.", "Pay 1,250.50 now.", "Pay [-1,250.00-]{+1,250.50+} now."),
        ("It is -5 today.", "It is 5 today.", "It is [---]5 today."),
        ("You may go.", "You may not go.", "You may {+not+} go."),
    ],
)
def test_word_by_word(old, new, shown):
    assert differences("txt", old.encode(), new.encode()) == [f"Line 1: {shown}"]


@pytest.mark.parametrize(
    ("kind", "make"), [("docx", papers.word), ("pptx", papers.deck), ("pdf", papers.pdf)]
)
def test_a_change_in_a_table_is_found(kind, make):
    old, new = (make("Costs", [["Item", "Cost"], ["Rent", cost]]) for cost in (100, 120))
    (found,) = differences(kind, old, new)
    assert "[-100-]{+120+}" in found


def test_a_pdf_of_a_word_file_differs_only_where_its_words_do():
    text = [*CLAUSES, "A long paragraph wraps on the page. " * 9]
    assert differences("docx", papers.word(*text), papers.pdf(*text), "pdf") == []
    assert len(differences("docx", papers.word(*text), papers.pdf(*text[1:]), "pdf")) == 1


def test_a_new_row_is_one_difference_and_a_changed_cell_another():
    rows = [ROWS[0], ["Water", 5], ["Rent", 110], ROWS[2], ["Total", "=SUM(B2:B4)"]]
    assert differences("xlsx", workbook(S=ROWS), workbook(S=rows)) == [
        "S!row 2 added: {+Water | 5+}",
        "S!B3 (Rent, Cost): [-100-]{+110+}",
        "S!B5 (Total, Cost): [-120 (=SUM(B2:B3))-]{+135 (=SUM(B2:B4))+}",
    ]


def test_a_changed_formula_is_a_difference_even_when_rows_have_moved():
    rows = [ROWS[0], ["Water", 5], *ROWS[1:3], ["Total", "=MAX(B2:B4)"]]
    assert "MAX" in differences("xlsx", workbook(S=ROWS), workbook(S=rows))[1]


def test_a_long_list_is_cut_and_says_so():
    old, new = ("".join(f"Clause {n} says {word}.\n" for n in range(2000)) for word in "ab")
    text = comparison._compared("a.txt", old.encode(), "b.txt", new.encode())
    assert text.startswith("2,000 difference(s)") and "[Cut:" in text and len(text) < 13_000


@pytest.mark.parametrize("data", [b"", b"only text", papers.word("Hello")[:900]], ids=len)
def test_the_bad_file_is_named(data):
    with pytest.raises(UserError, match=r"^new\.docx: .*(empty|damaged)"):
        differences("docx", papers.word("Hello"), data)


@given(*[st.text("abcd", max_size=300)] * 2, st.sampled_from([1, 6]))
def test_the_changes_turn_the_old_into_the_new(old, new, run):
    made = list(old)
    for a, b in reversed(list(changes(list(old), list(new), run))):
        made[a.start : a.stop] = new[b.start : b.stop]
    assert made == list(new)


def test_the_history_shows_an_inserted_row_as_one_line():
    def ledger(entries):
        rows = [[name, cost, f"=B{n}+N(C{n - 1})"] for n, (name, cost) in enumerate(entries, 2)]
        return workbook(S=[["Item", "Cost", "Balance"], *rows])

    entries = [(f"Item {n}", n) for n in range(100)]
    longer = ledger([*entries[:3], ("New", 7), *entries[3:]])
    assert diffs.describe("a.xlsx", ledger(entries), longer).splitlines()[1:] == [
        "S!row 5 added: {+'New' | 7 | 10+}"
    ]


def test_the_history_shows_a_number_that_became_text_and_a_new_workbook():
    old, new = (workbook(S=[["Item", "Cost"], ["Rent", cost]]) for cost in (5, "5"))
    assert diffs.describe("a.xlsx", old, new) == "a.xlsx: changed\nS!B2: 5 -> '5'"
    assert "+| 2 | Rent | 5 |" in diffs.describe("a.xlsx", None, old)
