"""doc, ppt and xlsb, whose formats decide what a figure is."""

import datetime
import struct
import subprocess

import docx
import papers
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from mini_agent.documents import formats
from mini_agent.pages import office
from mini_agent.readers.sheets import Percent, Unknown

needs_office = pytest.mark.skipif(not office.find(), reason="needs LibreOffice: soffice on PATH")


def saved_as(kind, file, folder):
    """As LibreOffice saves it."""
    file.save(source := folder / ("a.pptx" if kind in ("ppt", "odp") else "a.docx"))
    profile = f"-env:UserInstallation={(folder.parent / 'profile').as_uri()}"
    command = [office.find(), profile, "--headless", "--convert-to", kind, source.name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / f"a.{kind}").read_bytes()


def delete(paragraph, text):
    change = f"<w:del {nsdecls('w')} w:id='9' w:author='A' w:date='2024-01-01T00:00:00Z'>"
    paragraph._p.append(parse_xml(f"{change}<w:r><w:delText>{text}</w:delText></w:r></w:del>"))


@pytest.mark.slow
@needs_office
@pytest.mark.parametrize("kind", ["doc", "rtf", "odt"])
def test_raised_and_deleted_digits_in_word(kind, tmp_path):
    file = docx.Document()
    file.styles.add_style("Mark", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    cells = file.add_table(2, 2).rows[1].cells
    cells[0].paragraphs[0].add_run("𠮷 价格 275")
    cells[0].paragraphs[0].add_run("14").font.superscript = True
    cells[1].paragraphs[0].add_run("30")
    cells[1].paragraphs[0].add_run("5", "Mark")
    delete(paragraph := file.add_paragraph("Pay "), "88")
    file.add_comment(paragraph.add_run("99"), text="77")
    paragraph.add_run(" in all")
    (page,) = formats.read(f"a.{kind}", saved_as(kind, file, tmp_path)).pages
    assert "| 𠮷 价格 275¹⁴ | 30⁵ |" in page.text and "Pay 99 in all" in page.text


@pytest.mark.slow
@needs_office
def test_raised_digits_in_ppt(tmp_path):
    file = pptx.Presentation()
    frame = file.slides.add_slide(file.slide_layouts[1]).placeholders[1].text_frame
    for text, mark in (("275", "14"), ("价格 10", "-6")):
        (paragraph := frame.add_paragraph()).add_run().text = text
        (run := paragraph.add_run()).text = mark
        run.font._element.set("baseline", "30000")
        paragraph.add_run().text = " of 9"
    (page,) = formats.read("a.ppt", saved_as("ppt", file, tmp_path)).pages
    assert "275¹⁴ of 9" in page.text and "价格 10⁻⁶ of 9" in page.text


def record(kind, layout="", *fields, tail=b""):
    body = struct.pack(f"<{layout}", *fields) + tail
    sizes = ([n] if n < 128 else [n & 127 | 128, n >> 7] for n in (kind, len(body)))
    return b"".join(map(bytes, sizes)) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def links(*pairs):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    each = (f'<Relationship Id="{a}" Type="{kinds}/{a}" Target="{b}"/>' for a, b in pairs)
    return f"<Relationships>{''.join(each)}</Relationships>"


def xlsb(*records):
    """Style 1 is a date, 2 a percentage and 3 in euros. Shared text 0 has a raised digit."""
    styles = [record(44, "H", 164, tail=wide('0 "€"'))]
    styles += [record(43, "6xH", raised) for raised in (0, 1)]
    styles += [record(47, "2xHH", 9, 0), record(617)]
    styles += [record(47, "2xHH", code, 0) for code in (0, 14, 9, 164)]
    parts = {
        "_rels/.rels": links(("officeDocument", "xl/workbook.bin")),
        "xl/workbook.bin": record(156, "8x", tail=wide("worksheet") + wide("R&D")),
        "xl/_rels/workbook.bin.rels": links(
            ("worksheet", "worksheets/a.bin"), ("styles", "b.bin"), ("sharedStrings", "c.bin")
        ),
        "xl/worksheets/a.bin": b"".join(records),
        "xl/b.bin": b"".join(styles),
        "xl/c.bin": record(19, "B", 1, tail=wide("2751") + struct.pack("<IHH", 1, 3, 1)),
    }
    return papers.zipped(parts)


def row(number, is_hidden=False):
    return record(0, "I7xB", number, 16 if is_hidden else 0)


def text(column, value):
    return record(6, "II", column, 0, tail=wide(value))


def test_an_xlsb_cell_keeps_its_meaning():
    data = xlsb(
        row(0),
        record(7, "III", 0, 0, 0),
        record(11, "IIB", 1, 0, 7),
        record(2, "IIi", 2, 1, 45292 << 2 | 2),
        record(5, "IId", 3, 2, 0.3),
        record(2, "IIi", 4, 3, -1250 << 2 | 3),
        record(13, "Ii", 0, 0x3FF80000),  # with no column of its own
        text(6, " 007 <&> " + "long " * 30),
        record(4, "IIB", 7, 0, 1),
        record(176, "4I", 1, 1, 0, 2),
    )
    (grid,) = formats.grids("a.xlsb", data)
    (cells,) = grid.rows
    assert cells[:6] == ["275¹", "#DIV/0!", datetime.date(2024, 1, 1), 0.3, -12.5, 1.5]
    assert cells[6:] == [" 007 <&> " + "long " * 30, True]
    assert (type(cells[1]), type(cells[3]), cells[4].unit) == (Unknown, Percent, "€")
    assert (grid.name, grid.merged) == ("R&D", [((1, 0), (1, 2))])


def test_a_stray_cell_in_xlsb_takes_no_memory():
    data = xlsb(row(0), text(0, "a"), row(1_000_000), text(16_000, "b"))
    assert "past the limit" in formats.grids("a.xlsb", data)[0].notes[0]


def test_rtf_raises_by_a_distance_too():
    data = rb"{\rtf1 275{\up6 1} and {\up6 30}{\up6 4}\par}"
    assert formats.read("a.rtf", data).pages[0].text == "275¹ and 304"
