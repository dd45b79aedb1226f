"""Spreadsheets as Markdown, and files that cannot be read."""

import datetime
import io
import math
import zipfile

import openpyxl
import pytest
import xlwt
from support import workbook

from mini_agent.demo import samples
from mini_agent.documents import file_reader, formats
from mini_agent.errors import UserError


def markdown(name, data):
    return file_reader.present(formats.read(name, data), [], math.inf)


def saved(book):
    book.save(data := io.BytesIO())
    return data.getvalue()


def archive(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return data.getvalue()


def test_cells_are_shown_as_what_they_are():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Title"])
    sheet.append([datetime.date(2026, 1, 5), 0.3, 7, "007", None, 0, "#DIV/0!", "a|b\nc", "=B2*2"])
    sheet.append([0.126, 'has s="1" and t="e" in it'])
    sheet["B2"].number_format = sheet["A3"].number_format = "0%"
    sheet["C2"].number_format = "0000"
    sheet.merge_cells("A1:C1")
    sheet.row_dimensions[3].hidden = True
    book.create_sheet("Secret").sheet_state = "hidden"
    text = markdown("a.xlsx", saved(book))
    assert "| row | A | B | C | D | F | G | H | I |" in text
    assert (
        "| 2 | 2026-01-05 | 30% | 0007 | 007 | 0 | #DIV/0! | a\\|b<br>c | =B2*2 (no stored" in text
    )
    for said in ("13% (12.6%)", "A1:C1", "included here: row 3", "Secret: This sheet is hidden"):
        assert said in text


def test_xls():
    sheet = (book := xlwt.Workbook()).add_sheet("旧表")
    sheet.write(0, 0, datetime.date(2026, 1, 5), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    sheet.write(0, 1, 0.125, xlwt.easyxf(num_format_str="0.0%"))
    sheet.row(0).set_cell_error(2, "#N/A!")
    assert "| 1 | 2026-01-05 | 12.5% | #N/A |" in markdown("a.xls", saved(book))


def ods(rows):
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("o", "t", "x"))
    table = f'<o:spreadsheet><t:table t:name="S">{rows}</t:table></o:spreadsheet>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return archive(
        {
            "mimetype": kind,
            "META-INF/manifest.xml": "",
            "content.xml": f"<o:d {spaces}>{table}</o:d>",
        }
    )


def test_ods():
    cell = '<t:table-cell o:value-type="percentage" o:value="0.3" t:number-columns-repeated="%d">'
    cell += "<x:p>30%%</x:p></t:table-cell>"
    row = '<t:table-row t:number-rows-repeated="%d">%s</t:table-row>'
    empty = row % (1_000_000, '<t:table-cell t:number-columns-repeated="16384"/>')
    assert "| 3 | 30% | 30% |" in markdown(
        "a.ods", ods(row % (2, "") + row % (1, cell % 2) + empty)
    )
    with pytest.raises(UserError, match="spans over"):
        markdown("a.ods", ods(row % (1_000_000, cell % 16_384)))


def test_a_stray_cell_costs_its_own_sheet_only():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.create_sheet("Fine")["A1"] = "kept"
    text = markdown("a.xlsx", saved(book))
    assert "Not read: its values reach as far as XFD1048576" in text and "kept" in text


GOOD = workbook(S=[["a", "b"], ["x", 1]])


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xlsx", (samples.HERE / "locked.xlsx").read_bytes(), "has a password"),
        ("a.xlsx", GOOD[: len(GOOD) // 2], "damaged"),
        ("a.xlsx", archive({"xl/workbook.xml": "<oops"}), "damaged"),
        ("a.docx", b"", "empty"),
        ("a.pdf", b"just words", "wrong extension"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c" + bytes(40), "7z"),
        ("a.ofd", archive({"OFD.xml": "<OFD/>"}), "an OFD file.*PDF of the same invoice"),
        ("a.exe", b"MZ\0\0\0\0\0", "not read"),
        ("a.docx", archive({"word/document.xml": bytes(40_000_000)}), "unpacks to"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_has_its_own_message(name, data, message):
    with pytest.raises(UserError, match=message):
        formats.read(name, data)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", GOOD),
        ("a.xls", b"a\tb\nx\t1\n"),
        ("a.xls", b"<table><tr><td>a<td>b<tr><td>x<td>1"),
    ],
    ids=["xlsx", "tsv", "html"],
)
def test_a_wrong_extension_is_read_and_named(name, data):
    text = markdown(name, data)
    assert "extension" in text and "| x | 1 |" in text


def test_a_long_document_starts_with_an_outline_and_every_row_is_reachable():
    rows = [[f"item {number}", number] for number in range(3000)]
    document = formats.read("a.xlsx", workbook(Long=rows, Last=[["end"]]))
    first = file_reader.present(document, [])
    assert len(first) < 15_000 and "Sheet Last" in first and 'Go on with pages="3-' in first
    pages = [file_reader.present(document, [n + 1]) for n in range(len(document.pages))]
    assert "".join(pages).count("| item ") == 3000
    for pages in ("0", "3-1", "x"):
        with pytest.raises(UserError, match="must look like"):
            file_reader.page_numbers(pages)
