"""The functions for scripts: removing sheets and charts, drop-downs, one sheet as PDF, drafts."""

import asyncio
import email
import email.policy
import io
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pypdfium2
import pytest
import xlsxwriter

from mini_agent.documents import workbook_tools
from mini_agent.editing.sheets.book import Book
from mini_agent.editing.sheets.content import Chart, ChartRemoval, Choices, SheetRemoval
from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.errors import UserError
from mini_agent.pages import conversion, office
from mini_agent.readers.package import add
from mini_agent.writers import docx as docx_writer
from mini_agent.writers import mail, xlsx
from mini_agent.writers import pptx as pptx_writer
from mini_agent.writers.content import Sheet, Slide, Table

OFFICE = [pytest.mark.slow, pytest.mark.skipif(not office.find(), reason="needs LibreOffice")]
LIST = {"validate": "list", "source": "='HR only'!$A$2:$A$3"}
RULE = {"type": "formula", "criteria": "=Rate>1"}


def pay(extra=lambda book, sheet: None):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        secret, sheet = book.add_worksheet("HR only"), book.add_worksheet("Pay")
        secret.add_table("A1:B3", {"name": "Bands", "data": [["Dismissal", 2], ["Warning", 3]]})
        secret.write_comment("A2", "Confidential")
        secret.print_area("A1:B3")
        secret.insert_chart("D1", chart(book, "'HR only'", "Leavers"))
        book.define_name("Rate", "='HR only'!$B$2")
        sheet.write_column("A1", ["Ann", "Bo", "Cy"])
        sheet.write_column("B1", [10, 20, 30])
        sheet.write_formula("B4", "=SUM(B1:B3)", None, 60)
        sheet.autofilter("A1:B3")
        extra(book, sheet)
    return data.getvalue()


def chart(book, sheet, title):
    made = book.add_chart({"type": "column"})
    made.add_series({"values": f"={sheet}!$B$2:$B$3"})
    made.set_title({"name": title})
    return made


def changed(data, change, sheet=None):
    return edit(data, sheet, [], [], [change]).data


def without_hr(data, keep_values=False):
    return changed(data, SheetRemoval(name="hr ONLY", keep_values=keep_values))


def everything(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return "".join(name + archive.read(name).decode() for name in archive.namelist())


def opened(data, **options):
    return openpyxl.load_workbook(io.BytesIO(data), **options)


def test_a_removed_sheet_is_in_no_part():
    data = without_hr(pay(lambda _, s: s.write_url("D1", "internal:'HR only'!A1", string="See")))
    for word in ("HR only", "Dismissal", "Confidential", "Leavers", "Bands", "Rate", "sheet1.xml"):
        assert word not in everything(data)
    book = opened(data)
    assert book.sheetnames == ["Pay"] and book.active["B4"].value == "=SUM(B1:B3)"
    assert 'localSheetId="0"' in everything(data) and 'localSheetId="1"' not in everything(data)
    with pytest.raises(UserError, match="only visible sheet"):
        changed(data, SheetRemoval(name="Pay", keep_values=True))


@pytest.mark.parametrize(
    "formula",
    ["'HR only'!B2", "Rate", "MIN(Bands[Column2])", "MIN('HR only:Pay'!B2)", 'INDIRECT("Rate")'],
)
def test_formulas_that_read_it_are_refused_or_become_values(formula):
    data = pay(lambda _, sheet: sheet.write_formula("C1", formula, None, 2))
    with pytest.raises(UserError, match="Pay!C1 .*keep_values"):
        without_hr(data)
    sheet = opened(without_hr(data, keep_values=True))["Pay"]
    assert (sheet["C1"].value, sheet["B4"].value) == (2, "=SUM(B1:B3)")


@pytest.mark.parametrize(
    "extra, advice",
    [
        (lambda _, sheet: sheet.data_validation("C1:C3", LIST), "C1:C3 .*drop_down"),
        (lambda _, sheet: sheet.conditional_format("B1", RULE), "conditional format"),
        (lambda b, sheet: sheet.insert_chart("D1", chart(b, "'HR only'", "T")), "remove_chart"),
        (lambda _, sheet: sheet.write_formula("C1", "MyMacro(Rate)", None, ""), "no value"),
    ],
)
def test_what_would_break_is_refused_with_the_way_forward(extra, advice):
    with pytest.raises(UserError, match=advice):
        without_hr(pay(extra), keep_values=True)


def with_pivot(source, home):
    book = Book(pay())
    package, link = book.package, book.relations
    xml = f'<c><cacheSource><worksheetSource sheet="{source}" ref="A1:B3"/></cacheSource></c>'
    cache = package.create("xl/pivotCache/d{}.xml", xml.encode(), "pivotCacheDefinition")
    rows = package.create("xl/pivotCache/r{}.xml", b"<r>Copied</r>", "pivotCacheRecords")
    table = package.create("xl/pivotTables/t{}.xml", b"<t/>", "pivotTable")
    package.link(cache, rows, f"{link}/pivotCacheRecords")
    package.link(table, cache, f"{link}/pivotCacheDefinition")
    package.link(book.page(home).part, table, f"{link}/pivotTable")
    key = package.link(book.part, cache, f"{link}/pivotCacheDefinition")
    add(add(book.root, "pivotCaches"), "pivotCache").set(f"{{{link}}}id", key)
    return package.saved()


def test_a_pivot_cache_goes_with_its_last_table():
    left = everything(without_hr(with_pivot("Pay", "HR only")))
    assert "Copied" not in left and "pivotCache" not in left
    with pytest.raises(UserError, match="pivot table in 'Pay'"):
        without_hr(with_pivot("HR only", "Pay"))


def test_one_chart_goes_and_the_other_stays():
    def two(book, sheet):
        sheet.insert_chart("D1", chart(book, "Pay", "Older"))
        sheet.insert_chart("D20", chart(book, "Pay", "Second"))

    with pytest.raises(UserError, match="1: 'Older', 2: 'Second'"):
        changed(pay(two), ChartRemoval(which=None), "Pay")
    for which in (1, "Older"):
        data = changed(pay(two), ChartRemoval(which=which), "Pay")
        assert "Older" not in everything(data) and "Second" in everything(data)
        assert len(opened(data)["Pay"]._charts) == 1


def test_a_drop_down_replaces_a_rule_and_names_other_values():
    data = pay(lambda _, sheet: sheet.data_validation("A1:A3", LIST))
    done = edit(data, "Pay", [], [], [Choices(range="A1:A3", choices=["Ann", "Bo", '5" 管'])])
    (rule,) = opened(done.data)["Pay"].data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("A1:A3", '"Ann,Bo,5"" 管"')
    assert "A3 'Cy'" in done.notes[-1] and "A1" not in done.notes[-1]
    listed = changed(data, Choices(range="Pay!A1:A9", choices="B1:B3"))
    assert opened(listed)["Pay"].data_validations.dataValidation[0].formula1 == "'Pay'!$B$1:$B$3"
    for choices in (["a,b"], ["=A1"], ["x" * 256]):
        with pytest.raises(UserError, match="`source`"):
            changed(data, Choices(range="C1", choices=choices), "Pay")
    with pytest.raises(UserError, match="A1:A3 has a rule"):
        changed(data, Choices(range="A2", choices=["a"]), "Pay")


@pytest.mark.parametrize("kind, direction", [("stacked column", "col"), ("stacked bar", "bar")])
def test_every_writer_stacks(kind, direction):
    table = {"rows": [["Month", "East", "West"], ["May", 1, 2], ["June", 3, 4]], "chart": kind}
    plain = xlsx.write([Sheet(name="S", rows=table["rows"])])
    files = [
        xlsx.write([Sheet(name="S", **table)]),
        changed(plain, Chart(do="chart", range="A1:C3", chart=kind)),
        pptx_writer.write([Slide(title="T", **table)]),
        docx_writer.write("[table 1]", [Table(**table)]),
    ]
    for archive in (zipfile.ZipFile(io.BytesIO(each)) for each in files):
        (xml,) = (archive.read(n).decode() for n in archive.namelist() if "charts/chart" in n)
        assert 'grouping val="stacked"' in xml and 'overlap val="100"' in xml
        assert f'barDir val="{direction}"' in xml and "outEnd" not in xml


@pytest.mark.parametrize("is_plain", [True, pytest.param(False, marks=OFFICE)])
def test_one_sheet_is_converted_with_its_values(is_plain):
    files = {"p.xlsx": pay(lambda _, s: s.write_formula("C1", "Rate*4321", None, 8642))}
    if is_plain:
        made, _ = conversion._converted(files, "out.pdf", [], None, Path(), "Pay")
    else:
        made, _ = asyncio.run(conversion.convert(files, "out.pdf", None, "Pay"))
    (page,) = pdf = pypdfium2.PdfDocument(made["out.pdf"])
    text = page.get_textpage().get_text_range()
    assert "8642" in text and "Dismissal" not in text
    assert "HR only" not in [each.get_title() for each in pdf.get_toc()]
    with pytest.raises(UserError, match="`sheet` is for xlsx"):
        conversion._converted({"a.txt": b"a"}, "out.pdf", [], None, Path(), "Pay")


@pytest.mark.slow
@pytest.mark.skipif(not office.find(), reason="needs LibreOffice")
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_hidden_sheet_with_a_print_area_is_not_printed(kind, tmp_path):
    data = pay(lambda book, sheet: (sheet.activate(), book.worksheets()[0].hide()))
    if kind != "xlsx":
        (tmp_path / "p.xlsx").write_bytes(data)
        command = [office.find(), f"-env:UserInstallation={tmp_path.as_uri()}/profile"]
        subprocess.run([*command, "--convert-to", kind, "p.xlsx"], cwd=tmp_path, check=True)
        data = (tmp_path / f"p.{kind}").read_bytes()
    made, _ = asyncio.run(conversion.convert({f"p.{kind}": data}, "out.pdf", None))
    (page,) = pypdfium2.PdfDocument(made["out.pdf"])
    assert "Ann" in page.get_textpage().get_text_range()


def test_a_draft_keeps_names_text_and_files():
    people = {"To": ["Zoë O'Neil, 财务 <z@example.com>", "Lee, Ann <a@example.com>"], "Cc": []}
    subject, name = "十一月 =?utf-8?q?a=0ABcc:_x?= " * 4 + "end", "十一月 提成 Zoë " * 6 + ".xlsx"
    data = mail.write(people, subject, "Hi Zoë,\n--=_part\n", {name: b"\x00\n\xff", "a.eml": b"x"})
    message = email.message_from_bytes(data, policy=email.policy.default)
    assert data.isascii() and b"\n" not in data.replace(b"\r\n", b"")
    assert (message["X-Unsent"], message["Subject"], message["Bcc"]) == ("1", subject, None)
    assert [each.display_name for each in message["To"].addresses] == [
        "Zoë O'Neil, 财务",
        "Lee, Ann",
    ]
    assert message.get_body().get_content() == "Hi Zoë,\r\n--=_part\r\n"
    files = {each.get_filename(): each.get_content() for each in message.iter_attachments()}
    assert files == {name: b"\x00\n\xff", "a.eml": b"x"}


@pytest.mark.parametrize(
    "to, subject",
    [("a@x.com", "a\nBcc: b@x.com"), ("A\nB <a@x.com>", ""), ("a@x.com, b@x.com", ""), ("A", "")],
)
def test_a_header_is_one_line_and_an_address_one_person(to, subject):
    with pytest.raises(UserError, match="one line|one mail address"):
        mail.write({"To": [to]}, subject, "", {})


def test_an_agent_uses_them(build, use, work):
    (work / "p.xlsx").write_bytes(pay(lambda b, s: s.insert_chart("D1", chart(b, "Pay", "T"))))
    (work / "d.csv").write_text("name,due\nAnn,42\n")
    agent = build("v14")
    agent.tools += workbook_tools.TOOLS
    use(agent, "remove_sheet", path="p.xlsx", sheet="HR only")
    use(agent, "remove_chart", path="p.xlsx")
    use(agent, "drop_down", path="p.xlsx", range="C1:C3", choices=["Yes", "No"])
    draft = {"to": ["a@example.com"], "subject": "Pay", "body": "{{SELECT max(due) FROM d}} in all"}
    use(agent, "draft_mail", path="a.eml", paths=["d.csv"], attachments=["p.xlsx"], **draft)
    message = email.message_from_bytes(agent.workspace.read("a.eml"), policy=email.policy.default)
    assert message.get_body().get_content() == "42 in all"
    (sheet,) = opened(next(message.iter_attachments()).get_content())
    assert not sheet._charts and sheet.data_validations.count == 1
    assert all(len(tool.__doc__.split(". ")[0]) < 70 for tool in workbook_tools.TOOLS)
