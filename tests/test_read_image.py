"""Images and scanned PDFs, through the real OCR models when they are installed."""

import io

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from mini_agent.documents import file_reader
from mini_agent.errors import UserError
from mini_agent.readers import image, ocr, pdf
from mini_agent.readers.document import markdown_table
from mini_agent.tables import sql

needs_ocr = pytest.mark.skipif(not ocr.is_installed(), reason="the ocr extra is not installed")
ROWS = [["Product", "Units", "Total"], ["Green tea", "6", "1,204.50"], ["Coffee", "19", "86.00"]]
EXIF_ORIENTATION = 274


def picture(background="white"):
    sheet = Image.new("RGBA", (640, 480), background)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(26)
    for y, row in enumerate(ROWS):
        for x, text in enumerate(row):
            pen.text((40 + 210 * x, 60 + 50 * y), text, "black", font)
    return sheet


def saved(sheet, kind, **options):
    file = io.BytesIO()
    (sheet if kind == "PNG" else sheet.convert("RGB")).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.slow
@needs_ocr
@pytest.mark.parametrize("angle", [3, 90, 180, 270])
def test_a_table_is_read_however_it_was_scanned(angle):
    turned = picture().rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    document = image.read(saved(turned, "PNG"))
    assert document.pages[0].text == markdown_table(ROWS)
    assert "OCR" in document.notes[0]


@pytest.mark.slow
@needs_ocr
def test_a_transparent_background_is_paper():
    assert image.read(saved(picture((0, 0, 0, 0)), "PNG")).pages[0].text == markdown_table(ROWS)


@pytest.mark.slow
@needs_ocr
def test_a_blank_image_says_so():
    assert "No text" in image.read(saved(Image.new("L", (99, 99), 255), "BMP")).pages[0].text


@pytest.mark.slow
@needs_ocr
def test_a_scanned_pdf_is_read(monkeypatch):
    monkeypatch.setattr(ocr, "MAX_SIDE", 800)
    document = pdf.read(saved(picture(), "PDF"))
    assert document.pages[0].text == markdown_table(ROWS)
    assert document.notes == [f"Page 1: {ocr.NOTE}"]


@pytest.fixture
def ocr_tells_size(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "read", lambda sheet: str(sheet.size))


def test_a_photo_is_turned_as_its_camera_says(ocr_tells_size):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = 6
    assert image.read(saved(picture(), "JPEG", exif=exif)).pages[0].text == "(480, 640)"


def test_a_long_tiff_names_the_pages_left_unread(ocr_tells_size):
    frames = [Image.new("RGB", (width, 9)) for width in range(1, 13)]
    document = image.read(saved(frames[0], "TIFF", save_all=True, append_images=frames[1:]))
    assert [page.text for page in document.pages] == [f"({n}, 9)" for n in range(1, 11)]
    assert "10 of 12" in document.notes[1]


def test_a_damaged_image_is_refused(ocr_tells_size):
    with pytest.raises(UserError, match="damaged"):
        image.read(saved(picture(), "PNG")[:500])


def test_without_the_extra_the_message_gives_the_command(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(UserError, match=r'not read.*pip install "\.\[ocr\]"'):
        image.read(saved(picture(), "PNG"))


@pytest.mark.slow
@needs_ocr
def test_a_sum_over_poor_print_is_refused():
    def total(sheet):
        files = {"t.png": file_reader.load("t.png", saved(sheet, "PNG"))}
        return sql.run(files, "SELECT sum(Total) FROM t").rows[1][0]

    assert total(picture()) == 1290.5
    blurred = picture().filter(ImageFilter.GaussianBlur(2.7))  # the lone 6 goes unseen
    for poor in (blurred, picture().resize((150, 112))):
        with pytest.raises(UserError, match="the print on page 1 is poor"):
            total(poor)
