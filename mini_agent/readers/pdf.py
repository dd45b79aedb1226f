"""PDF: take words and ruling lines from PDFium, and say which pages held something else."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from ctypes import c_double, c_float, c_int, c_ushort
from itertools import groupby, pairwise
from statistics import median

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mini_agent.errors import UserError
from mini_agent.readers import ocr
from mini_agent.readers.boxes import SNAP, Box
from mini_agent.readers.document import Document, Page
from mini_agent.readers.layout import to_markdown

WORD_GAP = 0.3  # of a letter's size
SUPERSCRIPT = 0.8  # of the size of the digit before it
LIGATURE_WIDTH = 1.9  # of the usual width of a letter
ANGLE_STEP = 15  # degrees; text that is tilted less than this is read with its neighbours
PICTURE_SHARE = 0.02  # of the page; a smaller picture is a logo or a bullet
SCAN_SHARE = 0.3
STAMP_LENGTH = 200  # characters that a stamp, header or page number may add to a scan
RECTANGLE_POINTS = 6
OUTLINE_POINTS = 2_000  # about as many as a sentence takes to draw
GARBLED_SHARE = 0.2
UNKNOWN = "\ufffd"
PRIVATE_USE = re.compile(r"[\ue000-\uf8ff]")
LONE_LETTER = re.compile("(?<![cftT])[ih]")  # cannot be the end of a ligature that is stored well
LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

FAILED = "damaged, and not read."
PICTURES = "pictures were not read."
GARBLED = "garbled"
UNDECODED = f"some characters could not be decoded (shown as {UNKNOWN} or as wrong symbols)."
JOINED = "the file stores joined letters (fi, ff, Th) wrongly, so some words may lack a letter."
NEEDS_OCR = f"scanned or garbled, and not read. {ocr.INSTALL}"
NOT_YET = f"scanned or garbled, and not read yet. Ask for those pages, {ocr.MAX_PAGES} at a time."


def read(data: bytes, wanted: list[int] | None = None) -> Document:
    """Read every page's text, and OCR the first few scanned pages among `wanted`."""
    pages = []
    remarks: dict[str, list[int]] = defaultdict(list)
    with _open(data) as pdf:
        pdf.init_forms()
        for number in range(1, len(pdf) + 1):
            may_ocr = len(remarks[ocr.NOTE]) < ocr.MAX_PAGES and (not wanted or number in wanted)
            try:
                with closing(pdf[number - 1]) as page:
                    text, page_remarks = _read_page(page, may_ocr)
            except pdfium.PdfiumError:
                text, page_remarks = f"[This page is {FAILED}]", [FAILED]
            pages.append(Page(f"Page {number}", text))
            for remark in page_remarks:
                remarks[remark].append(number)
        notes = [f"{_ranges(numbers)}: {remark}" for remark, numbers in remarks.items() if numbers]
        if pdf.count_attachments():
            notes.append("Files attached inside this PDF were not read.")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            notes.append("This is an XFA form, whose fields were not read. Print it to a new PDF.")
    return Document(pages, notes, is_partial=NOT_YET in remarks)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UserError("This PDF is locked with a password. Save an unlocked copy.") from None
        raise UserError("This PDF is damaged or incomplete. Download or export it again.") from None


def _read_page(page: pdfium.PdfPage, may_ocr: bool) -> tuple[str, list[str]]:
    """A page's text, and remarks on what is missing from it."""
    text, remarks = _text_layer(page)
    covered = sum(map(_area, page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))
    share = covered / (page.get_width() * page.get_height())
    is_scan = len(text) < STAMP_LENGTH and (
        share > (SCAN_SHARE if text else PICTURE_SHARE) or _has_drawn_letters(page)
    )
    if not is_scan and GARBLED not in remarks:
        return text, remarks + [PICTURES] * (share > PICTURE_SHARE)
    if may_ocr and ocr.is_installed():
        scanned = ocr.read(page.render(ocr.MAX_SIDE / max(page.get_size())).to_pil())
        return _with_exact_text(scanned, "" if GARBLED in remarks else text), [ocr.NOTE]
    remark = NOT_YET if ocr.is_installed() else NEEDS_OCR
    return f"[This page is {remark}]\n\n{text}".strip(), [remark]


def _text_layer(page: pdfium.PdfPage) -> tuple[str, list[str]]:
    """The text that the page stores as characters, and remarks on its faults."""
    with closing(page.get_textpage()) as textpage:
        words = list(_words(textpage.raw))
        placed = [_place(textpage.raw, *word) for word in words]
        undecoded = sum(
            UNKNOWN in text or raw.FPDFText_HasUnicodeMapError(textpage.raw, first) == 1
            for first, _, text in words
        )
        remarks = [JOINED] * _lacks_letters(textpage, words)
    text = "\n\n".join([*_passages(placed, page), *dict.fromkeys(_annotations(page))])
    private = len(PRIVATE_USE.findall(text))  # a few are bullets
    if undecoded > GARBLED_SHARE * len(words) or private > GARBLED_SHARE * len(text):
        return text, [GARBLED]
    return text, remarks + [UNDECODED] * bool(undecoded)


def _has_drawn_letters(page: pdfium.PdfPage) -> bool:
    """Some programs export letters as outlines: many shapes, each more than a rectangle."""
    paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
    lengths = (raw.FPDFPath_CountSegments(path) for path in paths)
    return sum(length for length in lengths if length > RECTANGLE_POINTS) > OUTLINE_POINTS


def _with_exact_text(scanned: str, exact: str) -> str:
    """Keep any line of the page's own text that OCR missed or misread."""
    seen = "".join(scanned.split())
    missed = [line for line in exact.splitlines() if "".join(line.split()) not in seen]
    return "\n".join([scanned, "", *missed]).strip()


def _passages(placed: list[tuple[int, Box]], page: pdfium.PdfPage) -> Iterator[str]:
    """Lay out each direction of writing by itself, turned upright; the commonest comes first."""
    words: dict[int, list[Box]] = defaultdict(list)
    for angle, word in placed:
        words[angle].append(word)
    paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
    strokes = [stroke for path in paths for stroke in _strokes(path)]
    for angle in sorted(words, key=lambda angle: -len(words[angle])):
        rules = {_bounds([_upright(*point, angle) for point in stroke]) for stroke in strokes}
        straight = [rule for rule in rules if min(rule.height, rule.right - rule.left) < SNAP]
        long = [rule for rule in straight if max(rule.height, rule.right - rule.left) > SNAP]
        yield to_markdown(list(dict.fromkeys(words[angle])), long)


def _words(textpage: raw.FPDF_TEXTPAGE) -> Iterator[tuple[int, int, str]]:
    """Each word's first index, last index and text. Spaces and jumps both end a word."""
    word, box, previous = "", raw.FS_RECTF(), raw.FS_RECTF()
    count = raw.FPDFText_CountChars(textpage)
    for index in range(count + 1):
        char = _character(raw.FPDFText_GetUnicode(textpage, index)) if index < count else " "
        if char == UNKNOWN and raw.FPDFText_IsHyphen(textpage, index):
            char = "-"
        raw.FPDFText_GetLooseCharBox(textpage, index, box)
        if word and (char.isspace() or _is_apart(previous, box, word[-1] + char)):
            # PDFium hands over a rare character as the two halves of its UTF-16 form.
            whole = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield index - len(word), index - 1, whole.translate(LIGATURES)
            word = ""
        word += char.strip()
        box, previous = previous, box


def _character(code: int) -> str:
    if code == 0xAD:  # a soft hyphen that is drawn is a hyphen, or a minus sign
        return "-"
    return chr(code) if 32 <= code <= 0x10FFFF or code in (9, 10, 13) else UNKNOWN


def _is_apart(a: raw.FS_RECTF, b: raw.FS_RECTF, pair: str) -> bool:
    size = max(a.top - a.bottom, a.right - a.left)
    if pair.isdigit() and max(b.top - b.bottom, b.right - b.left) < SUPERSCRIPT * size:
        return True  # 120 with footnote 3 must not become 1203
    gap = max(b.left - a.right, a.left - b.right, b.bottom - a.top, a.bottom - b.top)
    return bool(gap > WORD_GAP * size)


def _lacks_letters(textpage: pdfium.PdfTextPage, words: list[tuple[int, int, str]]) -> bool:
    """Some files map the ligatures "fi" and "Th" to "i" and "h". Their width gives them away."""
    widths = defaultdict(list)
    for first, last, text in words:
        for letter in LONE_LETTER.finditer(text if len(text) == last - first + 1 else ""):
            left, bottom, right, top = textpage.get_charbox(first + letter.start(), loose=True)
            widths[letter[0], round(top - bottom, 2)].append(right - left)
    return any(max(same) > LIGATURE_WIDTH * median(same) for same in widths.values())


def _place(textpage: raw.FPDF_TEXTPAGE, first: int, last: int, text: str) -> tuple[int, Box]:
    """A word's direction of writing, and its box once that direction is turned upright."""
    matrix, end, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), c_double(), c_double()
    raw.FPDFText_GetMatrix(textpage, first, matrix)
    raw.FPDFText_GetCharOrigin(textpage, first, x, y)
    raw.FPDFText_GetLooseCharBox(textpage, last, end)
    size = raw.FPDFText_GetFontSize(textpage, first)
    turn = math.degrees(math.atan2(matrix.b * size, matrix.a * size))
    angle = round(turn / ANGLE_STEP) * ANGLE_STEP % 360
    left, baseline = _upright(x.value, y.value, angle)
    tail = _bounds([_upright(end.left, end.top, angle), _upright(end.right, end.bottom, angle)])
    em = abs(size) * math.hypot(matrix.c, matrix.d)
    if not tail.height / 6 < em < tail.height * 6:  # bitmap fonts state no usable size
        em = max(tail.height, 1)
    box = (min(left, tail.left), baseline - 0.8 * em, max(left, tail.right), baseline + 0.2 * em)
    return angle, Box(box[0], box[1], box[2], box[3], text)


def _upright(x: float, y: float, angle: int) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, x * sin - y * cos


def _bounds(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _strokes(path: pdfium.PdfObject) -> Iterator[list[tuple[float, float]]]:
    """What may be a ruling line: each side of an outline, or a whole filled shape."""
    x, y, fill, outlined = c_float(), c_float(), c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, fill, outlined)
    matrix = _matrix(path)
    shapes: list[list[tuple[float, float]]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not shapes or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            shapes.append([])
        shapes[-1].append(matrix.on_point(x.value, y.value))
    for shape in shapes:
        yield from map(list, pairwise(shape)) if outlined.value else [shape]


def _matrix(item: pdfium.PdfObject) -> pdfium.PdfMatrix:
    """From an object's own coordinates to the page's, through any groups that hold it."""
    matrix = item.get_matrix()
    return matrix.multiply(_matrix(item.container)) if item.container else matrix


def _area(image: pdfium.PdfObject) -> float:
    matrix = _matrix(image)
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    """Filled-in form fields and sticky notes, which are stored apart from the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            form = page.formenv
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
            name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, note)
            if value := _string(raw.FPDFAnnot_GetFormFieldValue, form, note):
                yield f"Form field {name}: {value}"
        comment = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        if comment and kind != raw.FPDF_ANNOT_LINK:
            yield f"Comment: {comment}"
        raw.FPDFPage_CloseAnnot(note)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium getter twice: for the length of a string, then for the string."""
    length = getter(*arguments, None, 0)
    buffer = (c_ushort * (length // 2))()
    getter(*arguments, buffer, length)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())


def _ranges(numbers: list[int]) -> str:
    """[1, 2, 3, 7] -> "Pages 1-3, 7"."""
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ("Pages " if len(numbers) > 1 else "Page ") + ", ".join(spans)
