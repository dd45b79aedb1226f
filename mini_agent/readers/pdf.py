"""PDF: take words and ruling lines from PDFium, and say which pages held something else."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_float, c_int
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mini_agent.errors import UserError
from mini_agent.readers import document, margins, ocr, pdf_forms, pdf_words, plots
from mini_agent.readers.boxes import SNAP, Box
from mini_agent.readers.document import Document, Page
from mini_agent.readers.grids import Guides
from mini_agent.readers.layout import to_markdown
from mini_agent.readers.pdf_scripts import with_scripts
from mini_agent.readers.pdf_words import LIGATURES, UNKNOWN, bounds, upright

PICTURE_SHARE = 0.02  # of the page; a smaller picture is a logo or a bullet
SCAN_SHARE = 0.3
STAMP_LENGTH = 200  # characters that a stamp, header or page number may add to a scan
RECTANGLE_POINTS = 6
OUTLINE_POINTS = 2_000  # about as many as a long sentence takes to draw
WORD_POINTS = 60
THICK = 7  # points: the widest ruling line
GARBLED_SHARE = 0.2
SAMPLE = 100  # characters of a page, by which its direction is judged
NO_LETTER = re.compile(r"[\ue000-\uf8ff\0-\x08\x0e-\x1f]")

Points = list[tuple[float, float]]

FAILED = "damaged, and not read."
PICTURES = "pictures were not read."
DRAWINGS = "drawings were not read, nor any text that is drawn as shapes."
GARBLED = "garbled"
UNDECODED = f"some characters could not be decoded (shown as {UNKNOWN} or as wrong symbols)."
JOINED = "the file stores joined letters (fi, ff, Th) wrongly, so some words may lack a letter."
NEEDS_OCR = f"scanned or garbled, and not read. {ocr.INSTALL}"
NOT_YET = f"scanned or garbled, {document.NOT_YET}. Ask for those pages, {ocr.MAX_PAGES} at a time."


def read(data: bytes, wanted: list[int] | None = None) -> Document:
    """Read every page's text, and OCR the first few scanned pages among `wanted`."""
    pages, guides = [], Guides()
    remarks: dict[str, list[int]] = defaultdict(list)
    with opened(data) as pdf:
        pdf.init_forms()
        for number in range(1, len(pdf) + 1):
            may_ocr = len(remarks[ocr.NOTE]) < ocr.MAX_PAGES and (not wanted or number in wanted)
            try:
                with closing(pdf[number - 1]) as page:
                    text, page_remarks = _read_page(page, may_ocr, guides)
            except pdfium.PdfiumError:
                text, page_remarks = f"[This page is {FAILED}]", [FAILED]
            pages.append(Page(f"Page {number}", text))
            guides.turn_page()
            for remark in page_remarks:
                remarks[remark].append(number)
        notes = [f"{_ranges(numbers)}: {remark}" for remark, numbers in remarks.items() if numbers]
        if pdf.count_attachments():
            notes.append("Files attached inside this PDF were not read.")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            notes.append("This is an XFA form, whose fields were not read. Print it to a new PDF.")
    return Document(pages, notes, remarks.get(NOT_YET, []))


def plain_text(data: bytes, hyphen: str = "") -> list[str | None]:
    """Each page's lines as PDFium has them, many times sooner than `read`. None: it needs OCR.
    `hyphen` is put where a word is cut at the end of a line."""
    texts: list[str | None] = []
    with opened(data) as pdf:
        pdf.init_forms()
        for page in pdf:
            with closing(page):
                text = page.get_textpage().get_text_range().replace("\ufffe", hyphen)
                if len(text) < STAMP_LENGTH and _is_scan(page, text) or _is_garbled(text):
                    texts.append(None)
                else:
                    _, fields = pdf_forms.read(page, [])
                    texts.append("\n".join([text.translate(LIGATURES), *fields]))
    return texts


def turn_needed(page: pdfium.PdfPage) -> int:
    """The degrees clockwise that would set most of the page's text upright."""
    turns = Counter[int]()
    with closing(page.get_textpage()) as text:
        for index in range(0, count := text.count_chars(), count // SAMPLE + 1):
            if not raw.FPDFText_IsGenerated(text, index):
                angle = round(math.degrees(raw.FPDFText_GetCharAngle(text, index)) / 10) * 10
                if raw.FPDFText_GetFontSize(text, index) < 0:
                    angle += 180
                turns[(-angle - page.get_rotation()) % 360] += 1
    return next((turn for turn in (90, 180, 270) if turns[turn] > turns.total() / 2), 0)


def _is_garbled(text: str) -> bool:
    return len(NO_LETTER.findall(text)) > GARBLED_SHARE * len(text)  # a few are bullets


def opened(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UserError("This PDF is locked with a password. Save an unlocked copy.") from None
        raise UserError("This PDF is damaged or incomplete. Download or export it again.") from None


def _read_page(page: pdfium.PdfPage, may_ocr: bool, guides: Guides) -> tuple[str, list[str]]:
    """A page's text, and remarks on what is missing from it."""
    text, remarks = _text_layer(page, guides)
    if not (len(text) < STAMP_LENGTH and _is_scan(page, text)) and GARBLED not in remarks:
        if _pictured(page) > PICTURE_SHARE:
            remarks.append(PICTURES)
        if _drawn_points(page) > OUTLINE_POINTS / 4:
            remarks.append(DRAWINGS)
        return text, remarks
    if may_ocr and ocr.is_installed():
        scanned = ocr.read(page.render(ocr.MAX_SIDE / max(page.get_size())).to_pil(), guides)
        return _with_exact_text(scanned, "" if GARBLED in remarks else text), [ocr.NOTE]
    remark = NOT_YET if ocr.is_installed() else NEEDS_OCR
    return f"[This page is {remark}]\n\n{text}".strip(), [remark]


def _text_layer(page: pdfium.PdfPage, guides: Guides) -> tuple[str, list[str]]:
    """The text that the page stores as characters, and remarks on its faults."""
    with closing(page.get_textpage()) as textpage:
        placed, undecoded, lacks_letters = pdf_words.read(textpage)
    values, lines = pdf_forms.read(page, [word for angle, word in placed if not angle])
    placed += [(0, value) for value in values]
    text = "\n\n".join([*_passages(placed, page, guides), *lines])
    if undecoded > GARBLED_SHARE * len(placed) or _is_garbled(text):
        return text, [GARBLED]
    remarks = [JOINED] if lacks_letters else []
    return text, [*remarks, UNDECODED] if undecoded else remarks


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    share, points = (SCAN_SHARE, OUTLINE_POINTS) if text.strip() else (PICTURE_SHARE, WORD_POINTS)
    return _pictured(page) > share or _drawn_points(page) > points


def _pictured(page: pdfium.PdfPage) -> float:
    covered = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
    return float(covered / (page.get_width() * page.get_height()))


def _drawn_points(page: pdfium.PdfPage) -> int:
    """Some programs export letters as outlines: many shapes, each more than a rectangle."""
    lengths = map(raw.FPDFPath_CountSegments, page.get_objects([raw.FPDF_PAGEOBJ_PATH]))
    return int(sum(length for length in lengths if length > RECTANGLE_POINTS))


def _with_exact_text(scanned: str, exact: str) -> str:
    """Keep any line of the page's own text that OCR missed or misread."""
    seen = "".join(scanned.split())
    missed = [line for line in exact.splitlines() if "".join(line.split()) not in seen]
    return "\n".join([scanned, "", *missed]).strip()


def _passages(placed: list[tuple[int, Box]], page: pdfium.PdfPage, guides: Guides) -> Iterator[str]:
    """Lay out each direction of writing by itself, turned upright; the commonest comes first."""
    words: dict[int, list[Box]] = defaultdict(list)
    for angle, word in placed:
        words[angle].append(word)
    paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
    shapes = [shape for path in paths for shape in _shapes(path)]
    sides = [list(side) for points, _, _ in shapes for side in pairwise(points)]
    filled = [points for points, is_filled, _ in shapes if is_filled]
    # What may be a ruling line: each side of an outline, or a whole filled shape.
    strokes = [points for points, _, is_outlined in shapes if not is_outlined]
    strokes += [list(s) for points, _, outlined in shapes if outlined for s in pairwise(points)]
    for angle in sorted(words, key=lambda angle: -len(words[angle])):
        rules = list(filter(_is_rule, _bounds(strokes, angle)))
        charts = plots.find(_bounds(sides, angle), _bounds(filled, angle), rules)
        [frame] = _bounds([[page.get_bbox()[:2], page.get_bbox()[2:]]], angle)
        head, body, foot = margins.parted(with_scripts(words[angle]), frame)
        text = to_markdown(body, rules, guides, charts)
        yield from filter(None, [to_markdown(head, []), text, to_markdown(foot, [])])


def _bounds(strokes: list[Points], angle: int) -> set[Box]:
    return {bounds([upright(*point, angle) for point in stroke]) for stroke in strokes}


def _is_rule(box: Box) -> bool:
    width, length = sorted((box.height, box.right - box.left))
    return length > SNAP and (width < SNAP or width < min(THICK, length / 3))


def _shapes(path: pdfium.PdfObject) -> list[tuple[Points, bool, bool]]:
    """Each run of straight lines, whether it is filled, and whether it is outlined."""
    x, y, fill, outlined = c_float(), c_float(), c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, fill, outlined)
    matrix = _matrix(path)
    shapes: list[Points] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not shapes or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            shapes.append([])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    return [(shape, bool(fill.value), bool(outlined.value)) for shape in shapes]


def _matrix(item: pdfium.PdfObject) -> pdfium.PdfMatrix:
    """From an object's own coordinates to the page's, through any groups that hold it."""
    matrix = item.get_matrix()
    return matrix.multiply(_matrix(item.container)) if item.container else matrix


def _area(image: pdfium.PdfObject) -> float:
    matrix = _matrix(image)
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _ranges(numbers: list[int]) -> str:
    return ("Pages " if len(numbers) > 1 else "Page ") + ", ".join(document.page_ranges(numbers))
