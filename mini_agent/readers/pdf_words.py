"""A PDF page's characters, gathered into words that have a place and a direction."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_double, create_string_buffer
from statistics import median

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mini_agent.readers import symbols
from mini_agent.readers.bidi import RIGHT_TO_LEFT
from mini_agent.readers.boxes import CJK, TICKS, Box
from mini_agent.readers.pdf_scripts import RAISED

WORD_GAP = 0.3  # of a letter's size
CELL_PADDING = 0.15  # of a letter's size: between a cell's figure and the next cell's text
SMALL_DIGIT = 0.8  # of the size of the digit before it
STEP = 0.07  # of a letter's size: a greater step in the baseline begins or ends a script
BOX_WIDTH = 0.65  # of a letter's size: wider than a Greek letter or a sign
LIGATURE_WIDTH = 1.9  # of the usual width of a letter
ANGLE_STEP = 15  # degrees; text that is tilted less than this is read with its neighbours
RUN_ON = re.compile(r"[\d)%][\d(]")  # a figure, and what may be the start of its mark
UNKNOWN = "\ufffd"
LAM, ALEFS = "ل", tuple("اأإآ")
LONE_LETTER = re.compile("(?<![cftT])[ih]")  # cannot be the end of a ligature that is stored well
LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


def read(textpage: pdfium.PdfTextPage) -> tuple[list[tuple[int, Box]], int, bool]:
    """The words with their angles, how many could not be decoded, and whether some lack letters."""
    words = list(_words(textpage.raw))
    columns = {word: box for word in words if (box := _downwards(textpage, *word))}
    if sum(len(word[2]) for word in columns) * 2 < sum(len(word[2]) for word in words):
        columns = {}  # only a few upright labels, as in the cells of a form
    placed = [(270, columns[w]) if w in columns else _place(textpage.raw, *w) for w in words]
    undecoded = sum(
        UNKNOWN in text
        or (raw.FPDFText_HasUnicodeMapError(textpage.raw, first) == 1 and text[0] not in TICKS)
        for first, _, text in words
    )
    return placed, undecoded, _lacks_letters(textpage, words)


def _downwards(textpage: pdfium.PdfTextPage, first: int, last: int, text: str) -> Box | None:
    """If this is a column of upright characters, its box once the page is turned to read it."""
    if first == last or not re.search(f"[{CJK}]", text):
        return None
    (left, _, right, top), end = (textpage.get_charbox(n, loose=True) for n in (first, last))
    is_column = abs(end[0] - left) < (right - left) / 2 and top - end[3] > (right - left) / 2
    return Box(-top, -right, -end[1], -left, text) if is_column else None


def _words(textpage: raw.FPDF_TEXTPAGE) -> Iterator[tuple[int, int, str]]:
    """Each word's first index, last index and text. Spaces and jumps both end a word."""
    word, font, box, previous = "", "", raw.FS_RECTF(), raw.FS_RECTF()
    count = raw.FPDFText_CountChars(textpage)
    for index in range(count + 1):
        char = _character(raw.FPDFText_GetUnicode(textpage, index)) if index < count else " "
        if char == UNKNOWN and raw.FPDFText_IsHyphen(textpage, index):
            char = "-"
        raw.FPDFText_GetLooseCharBox(textpage, index, box)
        is_level = box.top == previous.top and box.bottom == previous.bottom
        if not char.isspace():
            if not (word and is_level and char.isascii()):
                font = _font(textpage, index, char)
            char = symbols.shown(char, font)
        if word and (
            char.isspace()
            or _is_apart(previous, box, word[-1] + char)
            or (not is_level and _steps(textpage, index, word[-1] + char))
        ):
            # PDFium hands over a rare character as the two halves of its UTF-16 form.
            whole = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield index - len(word), index - 1, whole.translate(LIGATURES)
            word = ""
        if char == LAM and word.endswith(ALEFS) and bytes(box) == bytes(previous):
            word, char = word[:-1] + LAM, word[-1]  # one glyph, which PDFium turns round
        word += char.strip()
        box, previous = previous, box


def _font(textpage: raw.FPDF_TEXTPAGE, index: int, char: str) -> str:
    name = create_string_buffer(128)
    raw.FPDFText_GetFontInfo(textpage, index, name, len(name), None)
    if not name.value.endswith(b"OpenSymbol"):
        return name.value.decode("latin-1")
    # LibreOffice draws every symbol font with this one, and keeps only the codes.
    left, right, bottom, top = (c_double() for _ in range(4))
    raw.FPDFText_GetCharBox(textpage, index, left, right, bottom, top)
    is_wide = right.value - left.value > BOX_WIDTH * _em(textpage, index)
    is_mark = is_wide or char == "\uf0fb"  # a narrow cross
    if is_mark and symbols.shown(char, symbols.UNNAMED) in TICKS:
        return symbols.UNNAMED
    return ""


def _em(textpage: raw.FPDF_TEXTPAGE, index: int) -> float:
    raw.FPDFText_GetMatrix(textpage, index, matrix := raw.FS_MATRIX())
    return float(abs(raw.FPDFText_GetFontSize(textpage, index)) * math.hypot(matrix.c, matrix.d))


def _steps(textpage: raw.FPDF_TEXTPAGE, index: int, pair: str) -> bool:
    """Whether a script begins or ends here: 120 with footnote 3 must not become 1203."""
    if not any(char.isdigit() or char in "()[]%,-−" for char in pair):
        return False
    raw.FPDFText_GetMatrix(textpage, index, matrix := raw.FS_MATRIX())
    x, y, heights = c_double(), c_double(), []
    for n in (index - 1, index):
        raw.FPDFText_GetCharOrigin(textpage, n, x, y)
        heights.append(upright(x.value, y.value, math.degrees(math.atan2(matrix.b, matrix.a)))[1])
    before, after = _em(textpage, index - 1), _em(textpage, index)
    rise, em = heights[0] - heights[1], max(before, after)
    if pair.isdigit() and after < SMALL_DIGIT * before:
        return True
    if math.isclose(before, after, rel_tol=0.05):
        return bool(RUN_ON.fullmatch(pair)) and RAISED[0] * em < rise < RAISED[1] * em
    return STEP * em < abs(rise) < RAISED[1] * em


def _character(code: int) -> str:
    if code == 0xAD:  # a soft hyphen that is drawn is a hyphen, or a minus sign
        return "-"
    return chr(code) if 32 <= code <= 0x10FFFF or code in (9, 10, 13) else UNKNOWN


def _is_apart(a: raw.FS_RECTF, b: raw.FS_RECTF, pair: str) -> bool:
    size = max(a.top - a.bottom, a.right - a.left)
    if not pair.isascii() and len(RIGHT_TO_LEFT.findall(pair)) == 1:
        return True  # the direction may change here, so each side is put in order by its place
    gap = max(b.left - a.right, a.left - b.right, b.bottom - a.top, a.bottom - b.top)
    limit = CELL_PADDING if pair[0] in "0123456789)" and pair[1:].isalpha() else WORD_GAP
    return bool(gap > limit * size)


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
    left, baseline = upright(x.value, y.value, angle)
    tail = bounds([upright(end.left, end.top, angle), upright(end.right, end.bottom, angle)])
    if RIGHT_TO_LEFT.match(text) or tail.left < left:  # its first letter is its rightmost
        raw.FPDFText_GetLooseCharBox(textpage, first, end)
        head = bounds([upright(end.left, end.top, angle), upright(end.right, end.bottom, angle)])
        tail = tail._replace(right=max(tail.right, head.right))
    em = abs(size) * math.hypot(matrix.c, matrix.d)
    if not tail.height / 6 < em < tail.height * 6:  # bitmap fonts state no usable size
        em = max(tail.height, 1)
    box = (min(left, tail.left), baseline - 0.8 * em, max(left, tail.right), baseline + 0.2 * em)
    return angle, Box(box[0], box[1], box[2], box[3], text)


def upright(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, x * sin - y * cos


def bounds(points: list[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))
