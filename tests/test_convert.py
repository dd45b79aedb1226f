"""Converting and viewing. Most tests call the worker's side directly, to spare a process each."""

import asyncio
import base64
import datetime
import io
import re
import shlex
import sys
import tempfile
import zipfile
from pathlib import Path

import docx
import papers
import pptx
import pypdfium2 as pdfium
import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen.canvas import Canvas
from support import workbook

from mini_agent.errors import UserError
from mini_agent.model.loopback import Server
from mini_agent.pages import conversion, external_links, office, page_view, plain
from mini_agent.writers import fonts

RED = (255, 0, 0)
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def needs_office(test):
    missing = pytest.mark.skipif(not office.find(), reason="needs LibreOffice: soffice on PATH")
    return pytest.mark.slow(missing(test))


def plainly(files, target="out.pdf", pages=()):
    return conversion._converted(files, target, list(pages), None, Path())


def convert(files, target="out.pdf", pages=None):
    return asyncio.run(conversion.convert(files, target, pages))


def view(name, data, page=1):
    text, url = asyncio.run(page_view.picture(name, data, page))
    return text, Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def texts(pdf):
    return [page.get_textpage().get_text_range().strip() for page in pdfium.PdfDocument(pdf)]


def has_red(pdf):
    pages = (page.render().to_pil().convert("RGB") for page in pdfium.PdfDocument(pdf))
    return any(r > 250 and g < 5 for page in pages for _, (r, g, _) in page.getcolors(2**20))


def pages_of(*words, field=None):
    canvas = Canvas(file := io.BytesIO(), invariant=True)
    for word in words:
        canvas.drawString(72, 700, word)
        if field:
            canvas.acroForm.textfield(name="name", value=field)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def locked(pdf, password):
    (writer := PdfWriter(clone_from=io.BytesIO(pdf))).encrypt(password, "x", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def photo(size=(60, 40), kind="PNG", orientation=1):
    (exif := Image.Exif())[0x0112] = orientation
    Image.new("RGB", size, RED).save(file := io.BytesIO(), kind, exif=exif)
    return file.getvalue()


MIXED = {
    "a.md": "# 季度报告\n\nSales **rose**.\n\n| 地区 | Sum |\n|---|---|\n| 华东 | 12 |".encode(),
    "b.txt": b"<b>As typed</b> & *kept*",
    "c.docx": papers.word("催款函", [["Due", "12,500.50"]]),
    "d.xlsx": workbook(Costs=[["Item", "Cost"], ["Rent", 100]]),
    "e.pptx": papers.deck("A finding"),
    "f.jpg": photo(kind="JPEG"),
}


def test_every_kind_joins_into_one_pdf_and_the_plain_ones_say_so():
    files, notes = plainly(MIXED)
    wanted = ["季度报告", "<b>As typed</b> & *kept*", "12,500.50", "Rent 100", "A finding", ""]
    assert all(word in text for word, text in zip(wanted, texts(files["out.pdf"]), strict=True))
    assert any("c.docx" in note and "LibreOffice is not installed" in note for note in notes)
    assert has_red(files["out.pdf"]) and plainly(MIXED)[0] == files


def test_chinese_needs_no_installed_font(monkeypatch):
    monkeypatch.setattr(fonts, "FILES", {})
    monkeypatch.setattr(fonts, "_face_of", fonts._face_of.__wrapped__)
    files, notes = plainly({"a.md": "# 报告\n\n华东 **增长** שלום".encode()})
    assert "报告" in texts(files["out.pdf"])[0]
    assert "not embedded" in str(notes) and "cannot be drawn" in str(notes)


def test_markdown_loads_no_picture(tmp_path):
    (path := tmp_path / "private.png").write_bytes(photo())
    files, notes = plainly({"a.md": f'![logo]({path})\n\n<img src="{path}"/>'.encode()})
    assert not has_red(files["out.pdf"]) and "pictures are left out" in str(notes)


def test_pages_are_counted_through_all_the_files_and_may_be_split():
    files = {"a.pdf": pages_of("one", "two"), "b.pdf": pages_of("three")}
    assert texts(convert(files, pages="3,1")[0]["out.pdf"]) == ["three", "one"]
    split, _ = plainly(files, "p{{page}}.pdf", [2, 3])
    assert {name: texts(split[name]) for name in split} == {"p2.pdf": ["two"], "p3.pdf": ["three"]}


def test_two_copies_of_a_form_keep_their_own_values():
    files, _ = plainly({f"{value}.pdf": pages_of("Form", field=value) for value in "AB"})
    fields = PdfReader(io.BytesIO(files["out.pdf"])).get_form_text_fields()
    assert fields == {"name": "A", "name_2": "B"}


def test_an_encrypted_pdf_that_needs_no_password_joins():
    files, _ = plainly({"a.pdf": locked(pages_of("one"), ""), "b.pdf": pages_of("two")})
    assert texts(files["out.pdf"]) == ["one", "two"]


@pytest.mark.parametrize(("ending", "kind"), [("png", "PNG"), ("JPG", "JPEG")])
def test_each_page_becomes_a_picture(ending, kind):
    files, _ = plainly({"a.pdf": pages_of("one", "two")}, f"p.{ending}")
    assert list(files) == [f"p-1.{ending}", f"p-2.{ending}"]
    assert {Image.open(io.BytesIO(data)).format for data in files.values()} == {kind}


def test_a_wrong_extension_is_noted():
    assert "really pdf" in str(plainly({"a.docx": pages_of("one")})[1])


BAD = {
    "empty.docx": (b"", "empty"),
    "text.pdf": (b"Hello", "wrong extension"),
    "cut.docx": (papers.word("Hello")[:900], "damaged"),
    "cut.pdf": (pages_of("one")[:200], "damaged"),
    "cut.png": (photo()[:-40], "damaged"),
    "locked.pdf": (locked(pages_of("one"), "secret"), "password"),
    "all.zip": (papers.zipped({"a.txt": "Hello"}), "Name a file inside"),
    "long.txt": (b"a" * (plain.MAX_CHARACTERS + 1), "Split it"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_the_fix(name):
    with pytest.raises(UserError, match=f"^{name}: .*{BAD[name][1]}"):
        plainly({"good.pdf": pages_of("one"), name: BAD[name][0]})


def test_a_bad_request_is_refused_with_the_fix():
    files = {"a.pdf": pages_of("one")}
    with pytest.raises(UserError, match="ends in .pdf"):
        convert(files, "a.docx")
    with pytest.raises(UserError, match="pages must look like"):
        convert(files, pages="last")
    with pytest.raises(UserError, match="in parts"):
        convert({f"{n}.txt": b"a" for n in range(conversion.MAX_FILES + 1)})
    with pytest.raises(UserError, match="only 1 page"):
        plainly(files, pages=[2])


def test_a_photo_is_viewed_upright_and_small():
    data = photo((3000, 1500), "JPEG", orientation=6)
    text, image = view("a.jpg", data)
    assert text == "Page 1 of 1 of a.jpg." and image.size == (700, 1400) and not image.getexif()
    with pytest.raises(UserError, match="only 1 page"):
        view("a.jpg", data, 2)


def linked(document, address):
    """Its one picture is no longer inside it."""
    archive, target = zipfile.ZipFile(io.BytesIO(papers.saved(document))), rb"[./]*media/image1.png"
    link = f'{address}" TargetMode="External'.encode()
    parts = {name: archive.read(name) for name in archive.namelist() if "media/" not in name}
    return papers.zipped(
        {n: re.sub(target, link, part).replace(b"r:embed", b"r:link") for n, part in parts.items()}
    )


def linking_to(address):
    (word := docx.Document()).add_picture(io.BytesIO(photo()))
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6])
    _, key = slide.part.get_or_add_image_part(io.BytesIO(photo()))
    fill = f'<a:blipFill><a:blip r:embed="{key}"/><a:stretch/></a:blipFill>'
    background = f"<p:bg {pptx.oxml.ns.nsdecls(*'par')}><p:bgPr>{fill}</p:bgPr></p:bg>"
    slide.element.cSld.insert(0, pptx.oxml.parse_xml(background))
    kind = "application/vnd.oasis.opendocument.text"
    odt = {
        "mimetype": kind,
        "META-INF/manifest.xml": f'<m:manifest xmlns:m="{ODF}:manifest:1.0">'
        f'<m:file-entry m:full-path="/" m:media-type="{kind}"/></m:manifest>',
        "content.xml": f'<o:document-content xmlns:o="{ODF}:office:1.0" xmlns:t="{ODF}:text:1.0" '
        f'xmlns:d="{ODF}:drawing:1.0" xmlns:x="http://www.w3.org/1999/xlink"><o:body><o:text><t:p>'
        f'<d:frame><d:image x:href="{address}"/></d:frame></t:p></o:text></o:body>'
        "</o:document-content>",
    }
    rtf = r'{\rtf1 a{\field{\*\fldinst INCLUDEPICTURE "ADDRESS" \\d}{\fldrslt b}}\par}'
    return {
        "docx": linked(word, address),
        "pptx": linked(deck, address),
        "odt": papers.zipped(odt),
        "rtf": rtf.replace("ADDRESS", address).encode(),
    }


def test_only_links_that_load_something_are_cut():
    for data in linking_to("file:///private.png").values():
        assert external_links.unlinked(data) != data
    (word := docx.Document()).part.relate_to("https://example.com", "x/hyperlink", True)
    assert external_links.unlinked(data := papers.saved(word)) is data


@needs_office
def test_libreoffice_loads_no_linked_file_and_calls_no_server(tmp_path):
    (path := tmp_path / "private.png").write_bytes(photo())
    calls = []
    server = Server(lambda request: calls.append(request) or (200, photo()))
    files = {
        f"{number}.{kind}": data
        for number, address in enumerate([path.as_uri(), f"{server.url}/a.png"])
        for kind, data in linking_to(address).items()
    }
    files["web.xlsx"] = workbook(S=[["Web", f'=_xlfn.WEBSERVICE("{server.url}")']])
    made, notes = convert(files)
    with office.private_folder() as folder:  # the profile alone, as for the old binary formats
        alone = [("docx", files[name]) for name in ("0.docx", "1.docx")]
        pdfs = office.to_pdf(office.find(), folder, alone, {})
    server.close()
    assert not calls and not any(map(has_red, [made["out.pdf"], *pdfs]))
    assert "not followed" in str(notes) and "plain" not in str(notes)


@needs_office
@pytest.mark.skipif(sys.platform == "win32", reason="counts the starts with a shell script")
def test_45_letters_keep_their_layout_in_one_start_and_leave_nothing(tmp_path, monkeypatch):
    log, program = tmp_path / "starts", tmp_path / "soffice"
    real = shlex.quote(office.find())
    program.write_text(f'#!/bin/sh\necho >> {shlex.quote(str(log))}\nexec {real} "$@"')
    program.chmod(0o700)
    monkeypatch.setattr(office, "find", lambda: str(program))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (letter := docx.Document()).add_picture(io.BytesIO(photo()))
    line, letters = letter.add_paragraph(), {}
    for number in range(45):
        line.text = f"Letter {number}"
        letters[f"客户 {number}.docx"] = papers.saved(letter)
    files, notes = convert(letters)
    assert texts(files["out.pdf"]) == [f"Letter {number}" for number in range(45)]
    assert has_red(files["out.pdf"]) and notes == ["45 page(s)."]
    assert log.read_text() == "\n" and set(tmp_path.iterdir()) == {log, program}


@needs_office
@pytest.mark.parametrize("names", [["c.docx"], list(MIXED)], ids=len)
def test_libreoffice_gives_the_same_bytes_again(names):
    files = {name: MIXED[name] for name in names}
    assert convert(files) == convert(files)


@needs_office
def test_a_column_too_narrow_for_its_dates_is_noted():
    assert "###" in str(convert({"a.xlsx": workbook(S=[[datetime.date(2026, 12, 28)]])})[1])


@needs_office
def test_a_page_to_view_is_a_slide_or_a_sheet():
    deck = pptx.Presentation(io.BytesIO(papers.deck("Hidden", "Shown")))
    deck.slides[0].element.set("show", "0")
    assert view("a.pptx", papers.saved(deck), 2)[0] == "Page 2 of 2 of a.pptx."
    text, image = view("a.xlsx", workbook(A=[[1]], B=[[n] for n in range(500)]), 2)
    assert "the sheet B" in text and page_view.CUT in text and max(image.size) <= page_view.MAX_SIDE


@pytest.mark.skipif(sys.platform == "win32", reason="needs the program `false`")
def test_a_failing_libreoffice_gives_the_plain_rendering():
    with office.private_folder() as folder:
        files, notes = conversion._converted(
            {"c.docx": MIXED["c.docx"]}, "a.pdf", [], "false", folder
        )
    assert "12,500.50" in texts(files["a.pdf"])[0] and "could not convert" in str(notes)
