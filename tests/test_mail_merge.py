"""What a letter prints for a value, Word's fields in a template, and what must not be sent."""

import datetime
import io
import re
import zipfile

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from mini_agent.documents import file_reader
from mini_agent.documents.records import Shown, records
from mini_agent.editing.text import editor, fair_copy
from mini_agent.errors import UserError
from mini_agent.tables import sql

W = nsdecls("w")
DAY = datetime.datetime(2026, 3, 4, 15, 7)


def printed(name, data, query="SELECT * FROM t"):
    rows = sql.run({name: file_reader.load(name, data)}, query, "copy").rows
    return [list(record.values()) for record in records({name: data}, query, rows)]


def book(*cells):
    sheet = (workbook := openpyxl.Workbook()).active
    sheet.append(["name", "x"])
    for number, (value, code) in enumerate(cells, 2):
        sheet.append([f"Row {chr(63 + number)}", value])
        sheet.cell(number, 2).number_format = code
    workbook.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (12500.5, "General", "12,500.50"),
        (12500.5, "0.0", "12500.5"),
        (12500.5, "#,##0", "12,501"),
        (-1250.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(1,250.50)"),
        (1250.5, "#,##0.00\\ [$€-407]", "1,250.50 €"),
        (0.125, "0.0%", "12.5%"),
        (417, "00000", "00417"),
        (2125550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(212) 555-0100"),
        (0.125, "# ?/?", "0.125"),
        (DAY, "d mmmm yyyy", "4 March 2026"),
        (DAY, 'yyyy"年"m"月"d"日";@', "2026年3月4日"),
        (DAY, "[$-409]m/d/yy\\ h:mm\\ AM/PM;@", "3/4/26 3:07 PM"),
        (DAY.date(), "mm-dd-yy", "2026-03-04"),
        (DAY.time(), "h:mm", "15:07"),
    ],
)
def test_a_cell_prints_in_its_format(value, code, text):
    data = book((value, code))
    assert printed("t.xlsx", data) == [["Row A", text]]
    assert printed("t.xlsx", data, 'SELECT t.x AS "Due now" FROM t') == [[text]]


def test_each_cell_has_its_own_format_and_a_calculation_has_none():
    data = book((1200, "0.0"), (1200, "#,##0"))
    assert [row[1] for row in printed("t.xlsx", data)] == ["1200.0", "1,200"]
    query = "SELECT x * 1.0005 AS x, x / 7 AS part FROM t LIMIT 1"
    assert printed("t.xlsx", data, query) == [["1,200.60", "171.43"]]


@pytest.mark.parametrize(
    ("name", "cells", "texts"),
    [
        ("PLZ", ["10115", "1067"], None),
        ("policy", ["7712345", "7712346"], None),
        ("built", ["1900", "2000"], None),
        ("lat", ["51.507351", "48.1"], None),
        ("x", ["$1,200", "$35.50"], None),
        ("x", ["1.250,50", "3,10"], None),
        ("x", ["25/03/2026", "01/04/2026"], None),
        ("x", ["12.5%", "3%"], None),
        ("x", ["12500", "800"], ["12,500", "800"]),
        *[
            (name, ["12500.5", "8000"], ["12,500.50", "8,000.00"])
            for name in ("x", "balance", "rate", "invoice", "余额")
        ],
    ],
)
def test_a_csv_prints_its_text_unless_that_is_a_bare_amount(name, cells, texts):
    data = f'name,{name}\nAnn,"{cells[0]}"\nBob,"{cells[1]}"\n'.encode()
    assert [row[1] for row in printed("t.csv", data)] == (texts or cells)


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def template(text):
    """‹code› is a field, as Word shows one in braces. Each has the stale result OLD."""
    paragraph, depth = (document := docx.Document()).add_paragraph(), 0
    for part in filter(None, re.split("([‹›¶])", text)):
        depth += {"‹": 1, "›": -1}.get(part, 0)
        if part == "¶":
            paragraph = document.add_paragraph()
            continue
        mark, tag = '<w:fldChar w:fldCharType="{}"/>'.format, "instrText" if depth else "t"
        escaped = part.replace("<", "&lt;")
        content = {"‹": mark("begin"), "›": f"{mark('separate')}<w:t>OLD</w:t>{mark('end')}"}.get(
            part, f'<w:{tag} xml:space="preserve">{escaped}</w:{tag}>'
        )
        paragraph._p.append(parse_xml(f"<w:r {W}>{content}</w:r>"))
    return saved(document)


VALUES = {
    "owed": Shown.of(1250.5, "1,251"),
    "loss": Shown.of(-3.0, "-3"),
    "rate": Shown.of(0.125, "12.5%"),
    "due": Shown.of("2026-03-04 15:07:00", "4 Mar"),
    "name": 'ann "a" = o\'neil',
    "paid": "no",
    "none": "",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('‹MERGEFIELD owed \\# "$#,##0.00"›', "$1,250.50"),
        ("‹MERGEFIELD owed \\# ,0.00 \\* MERGEFORMAT›", "1,250.50"),
        ("‹MERGEFIELD owed \\# \"'USD '#,##0.00' (net; 0 days)'\"›", "USD 1,250.50 (net; 0 days)"),
        ('‹MERGEFIELD owed \\# "#.##0,00 €"›', "1.250,50 €"),
        ('‹MERGEFIELD loss \\# "0.00;(0.00);nil"› ‹MERGEFIELD loss \\# $0›', "(3.00) -$3"),
        ("‹MERGEFIELD rate \\# 0.00%›", "12.50%"),
        ("‹MERGEFIELD due \\@ \"dddd, d 'day of' MMMM yyyy\"›", "Wednesday, 4 day of March 2026"),
        ('‹MERGEFIELD due \\@ "MM/dd h:mm am/pm, HH:mm"›', "03/04 3:07 PM, 15:07"),
        ('‹MERGEFIELD paid \\b "is " \\f "." \\* Upper›‹MERGEFIELD none \\b "x"›', "is NO."),
        ('A ‹IF ‹MERGEFIELD paid› = "yes" "Thanks" "OVERDUE"›.', "A OVERDUE."),
        ('‹IF ‹MERGEFIELD owed› < 1251 "Pay ‹MERGEFIELD owed \\# 0.0›" "no"›', "Pay 1250.5"),
        ('‹IF ‹MERGEFIELD none› <> "" "x"›‹IF "‹MERGEFIELD name›" = "ann*" "y" "n"›', "y"),
        ('‹IF ‹MERGEFIELD paid› = yes a "‹IF ‹MERGEFIELD loss›>0 b c›"›', "c"),
        ("‹PAGE› ‹MERGEFIELD paid›", "OLD no"),
    ],
)
def test_words_fields_are_obeyed(text, expected):
    letter, _ = editor.fill("a.docx", template(text), VALUES)
    assert docx.Document(io.BytesIO(letter)).paragraphs[0].text == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        *[(f"‹{kind}›", kind) for kind in ("NEXT", "ADDRESSBLOCK", "GREETINGLINE")],
        ("‹SKIPIF ‹MERGEFIELD paid› = no›", "SKIPIF"),
        ("‹= ‹MERGEFIELD owed› * 2›", "= field"),
        ('‹IF ‹MERGEFIELD paid› = no "a¶b" "c"›', "several paragraphs"),
        ('‹IF ‹MERGEFIELD due› > "1 May" a b›', "dates"),
        ("‹MERGEFIELD owed \\* DollarText›", "DollarText"),
    ],
)
def test_the_others_are_refused_by_name(text, named):
    with pytest.raises(UserError, match=named):
        editor.fill("a.docx", template(text), VALUES)


def drafted():
    document = docx.Document()
    for name, kind in (("Aside", WD_STYLE_TYPE.PARAGRAPH), ("Quiet", WD_STYLE_TYPE.CHARACTER)):
        document.styles.add_style(name, kind).font.hidden = True
    document.add_paragraph("XSTYLE", "Aside")
    paragraph = document.add_paragraph("Dear {{name}}")
    paragraph.add_run("XHIDDEN").font.hidden = True
    paragraph.add_run("XQUIET", "Quiet")
    document.add_comment(paragraph.runs[0], text="XCOMMENT", author="XAUTHOR")
    by = f'{W} w:id="90" w:author="XAUTHOR"'
    paragraph._p.append(parse_xml(f"<w:del {by}><w:r><w:delText>XCUT</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {by}><w:r><w:t>, hello</w:t></w:r></w:ins>"))
    document.sections[0].header.paragraphs[0].add_run("XHEADER").font.hidden = True
    table = document.add_table(2, 1)
    table.cell(0, 0).text, table.cell(1, 0).text = "Kept", "XROW"
    table.rows[1]._tr.get_or_add_trPr().append(parse_xml(f"<w:del {by}/>"))
    return saved(document)


def test_a_letter_carries_nothing_of_the_drafting(build, use, work):
    (work / "a.docx").write_bytes(drafted())
    (work / "t.csv").write_text("name\nAnn\n")
    merge = {"paths": ["t.csv"], "for_each": "SELECT * FROM t", "save_as": "{{name}}.docx"}
    use(agent := build("v13"), "edit_document", path="a.docx", edits=[], **merge)
    letter = io.BytesIO(agent.workspace.read("Ann.docx"))
    parts = zipfile.ZipFile(letter)
    everything = b"".join(map(parts.read, parts.namelist()))
    assert not re.findall(rb"X(?:STYLE|HIDDEN|QUIET|COMMENT|AUTHOR|CUT|HEADER|ROW)", everything)
    document = docx.Document(letter)
    assert [each.text for each in document.paragraphs] == ["Dear Ann, hello"]
    assert [row.cells[0].text for row in document.tables[0].rows] == ["Kept"]


def test_a_file_with_no_drafting_keeps_its_text():
    before = template("One ‹PAGE›¶Two")
    texts = [each.text for each in docx.Document(io.BytesIO(fair_copy.of(before))).paragraphs]
    assert texts == ["One OLD", "Two"]
