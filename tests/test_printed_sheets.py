"""Tables as offices print them: with few borders, cells that touch, and the page's own header."""

import asyncio
import datetime
import random
import shutil
import subprocess

import pytest
import xlsxwriter

from mini_agent.documents import file_reader
from mini_agent.readers import margins
from mini_agent.readers.boxes import Box
from mini_agent.readers.document import markdown_table
from mini_agent.readers.grids import Guides
from mini_agent.readers.layout import to_markdown

WIDTH, LETTER, SPACE = 120, 5, 3  # points
ACCOUNTING = "_($* #,##0.00_);_($* (#,##0.00)"
CODES = ["#,##0.00", "General", "#,##0.00;(#,##0.00)", '"£"#,##0.00', ACCOUNTING]


def page(rows, to_the_right):
    """Headings stand to the left. A cell that starts with $ has it at the far left."""
    words = []
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            left, is_right = x * WIDTH + 1, x in to_the_right and not cell[:1].isalpha()
            if cell.startswith("$ "):
                words.append(Box(left + 4, y * 14, left + 4 + LETTER, y * 14 + 10, "$"))
                cell = cell[2:]
            length = sum(SPACE if char == " " else LETTER for char in cell)
            left += (WIDTH - 2 - length) * is_right
            for word in cell.split():
                words.append(Box(left, y * 14, left + len(word) * LETTER, y * 14 + 10, word))
                left += len(word) * LETTER + SPACE
    return words


@pytest.mark.parametrize(
    ("table", "to_the_right"),
    [
        ("Item;Net;Status/Rent;53.09;Paid/Fees;1,203.10;Paid", [1]),
        ("Item;Qty;Net/Rent;17;$ 60.93/Fees;2;$ (3.92)", [1, 2]),
        ("Date;Item;Net/2026-03-04;Rent;5.00/2026-03-05;Printer paper;73.14", [0, 2]),
        ("Item;Net;Note/Rent;92.68 €;Refund/Fees;363.26 €;/Tax;2.47 €;Fee", [1]),
        ("Item;Net;Address/Rent;74.29;14 Mill Lane/Fees;659.25;5 High Street", [1]),
        # These are single cells, though a column beside them is empty.
        ("Item;Net;Notes/Rent;53.09 CR;/Fees;1,203.10 DR;", [1]),
        ("Item;Net;Notes/Rent;53 万元;/Fees;1.2 亿元;", [1]),
        ("Item;Net;Notes/Rent;1 200,50;/Fees;12 300,00;", [1]),
        ("Item;Weight;Net/Sand;12 kg;5.00/Lime;300 lb;7.00", [1, 2]),
        ("Item;Net;Gross/Rent;12,50 €;30,00 €/Fees;112,50 €;130,00 €", [1, 2]),
        ("Ref;Details;Debit;Credit/A;Card 1234 Grocer;;5.00/B;Card 1234 Baker;7.00;", [2, 3]),
    ],
)
def test_cells_that_touch_stay_apart_and_a_unit_stays_with_its_figure(table, to_the_right):
    rows = [line.split(";") for line in table.split("/")]
    assert to_markdown(page(rows, to_the_right), []) == markdown_table(rows)


def test_a_page_with_no_headings_is_cut_where_the_one_before_was():
    guides, rows = Guides(), [["Rent", "53.09", "Paid"], ["Fees", "1,203.10", "Open"]]
    to_markdown(page([["Item", "Net", "Status"], *rows], [1]), [], guides)
    guides.turn_page()
    assert to_markdown(page(rows, [1]), [], guides) == markdown_table(rows)


def test_a_row_with_no_walls_of_its_own_takes_those_of_the_others():
    rows = [["Item", "Net"], ["Rent", "38 元"], ["Fees", "52 元"], ["Tax", "84 元"]]
    rules = [Box(0, y * 14 - 2, 2 * WIDTH, y * 14 - 2) for y in range(5)]
    rules += [Box(x, -2, x, 54) for x in (0, 2 * WIDTH)]
    rules += [Box(WIDTH, y * 14 - 2, WIDTH, y * 14 + 12) for y in (1, 3)]
    assert to_markdown(page(rows, [1]), rules) == markdown_table(rows)
    rules.append(Box(WIDTH, 26, WIDTH, 40))  # now the first row is one merged cell
    assert to_markdown(page(rows, [1]), rules).startswith("| Item Net |  |")


def test_a_browsers_small_header_is_no_row_but_a_table_may_reach_the_edge():
    rows, paper = [[f"Fee{n}", f"{n}.50"] for n in range(6)], Box(0, -30, 2 * WIDTH, 100)
    header = [Box(-10, -13, 30, -6, "3/7/26"), Box(150, -13, 190, -6, "Statement")]
    body = page(rows, [1])
    assert margins.parted(header + body, paper) == (header, body, [])
    assert margins.parted(body, paper) == ([], body, [])


def test_a_centred_tables_last_row_is_no_footer_though_it_stands_apart():
    cells = [(x, y) for y in (0, 14, 28, 42, 70) for x in (40, 120, 200)]
    body = [Box(x - 5 - y / 7, y, x + 5 + y / 7, y + 10, f"{y}.50") for x, y in cells]
    assert margins.parted(body, Box(0, -90, 240, 100)) == ([], body, [])


def write_sheet(path, chance):
    """Returns the sum of each column of amounts."""
    columns = chance.sample(["Qty", "Net", "Last year", "Opening balance", "Status", "Date"], 4)
    sums, rows = {}, range(1, chance.choice([3, 13, 71]))
    with xlsxwriter.Workbook(path) as book:
        (sheet := book.add_worksheet()).fit_to_pages(1, 0)
        sheet.set_header(chance.choice(["", "&LStock&R&D", "&LStock&CMarch&RPage &P"]))
        sheet.set_footer(chance.choice(["", "&L&F&RPage &P of &N", "&LDraft&C&D&R&P"]))
        heading = book.add_format({"align": chance.choice(["left", "center", "right"])})
        for x, name in enumerate(["Item", *columns]):
            code = "yyyy-mm-dd" if name == "Date" else chance.choice(CODES)
            if name in ("Item", "Status"):
                cells = [chance.choice(["Open", "Paid", "North West"]) for _ in rows]
            elif name == "Date":
                cells = [datetime.date(2026, 3, 1 + y % 28) for y in rows]
            else:
                cells = [round(chance.uniform(-1, 9) * 10 ** chance.randint(0, 4), 2) for _ in rows]
                sums[name] = sum(cells)
            sheet.set_column(x, x, chance.choice([18, 22]))
            sheet.write(0, x, name, heading)
            sheet.write_column(1, x, cells, book.add_format({"num_format": code}))
    return sums


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_each_column_of_a_printed_sheet_adds_up(tmp_path):
    truths = [write_sheet(tmp_path / f"t{n}.xlsx", random.Random(n)) for n in range(30)]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", *tmp_path.glob("*.xlsx")]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for n, sums in enumerate(truths):
        files = {"t.pdf": (tmp_path / f"t{n}.pdf").read_bytes()}
        sql = "SELECT " + ", ".join(f'sum("{name}")' for name in sums) + " FROM t"
        found = asyncio.run(file_reader.query(files, sql, None)).rows[1]
        assert list(found) == pytest.approx(list(sums.values())), f"seed {n}"
