"""Text from pixels, with the optional rapidocr. Its models ship inside its wheel."""

import math
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median_low
from typing import Any

from PIL import Image

from mini_agent.readers.boxes import Box, contains, is_figure, overlap
from mini_agent.readers.document import UNSURE
from mini_agent.readers.grids import Guides
from mini_agent.readers.layout import to_markdown

INSTALL = 'To read scans, run `pip install ".[ocr]"` in the mini-agent folder.'
NOTE = "the text came from OCR and may be misread. Check names and figures against the original."
MAX_PAGES = 10  # in one call, since a page takes seconds
MAX_SIDE = 2_000  # pixels
PREVIEW_SIDE = 1_400  # enough to see how the lines lie
MIN_SKEW = 0.3  # degrees
LEGIBLE = 0.5  # the recogniser's confidence, from 0 to 1
# Print that is poor enough to be misread lowers its confidence in all of a page's figures.
SURE_OF_EACH, SURE_ON_AVERAGE = 0.9, 0.997
AMOUNT = re.compile(r"\W*\d[\d,.]{2,}\W*")
SAMPLE_LINES = 6  # enough to tell which way is up
LINE_POINTS = 12  # the layout measures in points, so pixels are scaled to give lines this height
PADDING = 0.1  # of a detected box's height is margin, on each side
RULE_LENGTH = 2  # in line heights: longer than any stroke of a letter


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def read(image: Image.Image, guides: Guides | None = None) -> str:
    """The Markdown of one page, whichever way up it lies."""
    image = image.convert("RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image = _upright(image)
    found = _engine()(image, use_det=True, use_rec=True)
    if not getattr(found, "txts", None):
        return ""
    lines = [
        _box(quad, text.strip() if score >= LEGIBLE else "[illegible]")
        for quad, text, score in zip(found.boxes, found.txts, found.scores, strict=True)
    ]
    height = median_low(line.height for line in lines)
    sideways = [line for line in lines if line.height > 2 * max(height, line.right - line.left)]
    # One scale for a whole file, or a column's place would differ from page to page.
    scale = guides.scale(height) if guides else height
    words = [_in_points(_trim(line), scale) for line in lines if line not in sideways]
    strokes, blots = _ink(image, height)
    rules = [_in_points(rule, scale) for rule in strokes]
    blocks = [to_markdown(words, rules, guides), *(line.text for line in sideways)]
    pairs = zip(found.txts, found.scores, strict=True)
    scores = [score for text, score in pairs if AMOUNT.fullmatch(text)]
    is_poor = scores and (min(scores) < SURE_OF_EACH or fmean(scores) < SURE_ON_AVERAGE)
    if is_poor or any(_is_missed_digit(blot, lines, height) for blot in blots):
        blocks.append(UNSURE)
    return "\n\n".join(blocks)


def _is_missed_digit(blot: Box, lines: list[Box], height: float) -> bool:
    """Ink of a digit's size that was not read, in a row of text and a column of figures."""
    is_sized = height / 3 < blot.height < height * 1.2 and blot.right - blot.left < height
    if not is_sized or blot.right - blot.left < 3 or any(contains(line, blot) for line in lines):
        return False
    in_row = any(abs(line.y - blot.y) < height / 4 for line in lines)
    return in_row and any(is_figure(line) and overlap(line, blot) > 0 for line in lines)


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    # rapidocr downloads any model whose path it is not given.
    models = Path(rapidocr.__file__).parent / "models"
    paths = {
        f"{task}.model_path": str(max(models.glob(f"*_{task.lower()}_*.onnx")))
        for task in ("Det", "Cls", "Rec")
    }
    # Its classifier turns lines over one by one, and so can make a lone 6 a 9.
    options = {"Global.use_cls": False, "Global.text_score": 0, "Global.log_level": "critical"}
    return rapidocr.RapidOCR(params=paths | options)


def _upright(image: Image.Image) -> Image.Image:
    corners = _detect(image)
    if abs(angle := _tilt(corners)) > MIN_SKEW:
        image = image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
        corners = _detect(image)
    return image.rotate(180) if _is_upside_down(image, corners) else image


def _detect(image: Image.Image) -> list[Any]:
    """The four corners of each line of text, longest line first."""
    factor = math.ceil(max(image.size) / PREVIEW_SIDE)
    boxes = getattr(_engine()(image.reduce(factor), use_det=True, use_rec=False), "boxes", None)
    quads = [] if boxes is None else boxes * factor
    return sorted(quads, key=lambda quad: -math.dist(quad[0], quad[2]))


def _tilt(corners: list[Any]) -> float:
    """The angle of the longer lines: about 90 degrees on a page that lies on its side."""
    angles = []
    for origin, across, _, down in corners[: len(corners) // 3 + 1]:
        x, y = max(across - origin, down - origin, key=lambda side: math.hypot(*side))
        angles.append(math.degrees(math.atan2(y, x)))
    return median_low(angles or [0])


def _is_upside_down(image: Image.Image, corners: list[Any]) -> bool:
    """Read a few lines both ways up, and see which way the recogniser is surer of."""
    samples = [image.crop(_box(quad)[:4]) for quad in corners[:SAMPLE_LINES]]

    def confidence(angle: int) -> float:
        readings = (_engine()(line.rotate(angle), use_det=False, use_rec=True) for line in samples)
        return fmean(reading.scores[0] for reading in readings)

    return bool(samples) and confidence(180) > confidence(0)


def _ink(image: Image.Image, line_height: float) -> tuple[list[Box], list[Box]]:
    """The long straight strokes, which tables are drawn with, and all other marks."""
    import cv2
    import numpy

    grey = numpy.asarray(image.convert("L"))
    ink = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 15
    )
    length = round(RULE_LENGTH * line_height)
    across, down = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, numpy.ones(shape, numpy.uint8))
        for shape in [(1, length), (length, 1)]
    )

    def marks(pixels: Any) -> list[Box]:
        contours, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, contours)]

    return marks(across) + marks(down), marks(cv2.subtract(ink, cv2.bitwise_or(across, down)))


def _box(quad: Any, text: str = "") -> Box:
    (left, top), (right, bottom) = quad.min(axis=0).tolist(), quad.max(axis=0).tolist()
    return Box(left, top, right, bottom, text)


def _trim(box: Box) -> Box:
    pad = PADDING * min(box.height, box.right - box.left)
    return Box(box.left + 2 * pad, box.top + pad, box.right - 2 * pad, box.bottom - pad, box.text)


def _in_points(box: Box, line_height: float) -> Box:
    left, top, right, bottom = (edge * LINE_POINTS / line_height for edge in box[:4])
    return Box(left, top, right, bottom, box.text)
