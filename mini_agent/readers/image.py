"""Photos and scans: PNG, JPEG, TIFF, WebP and BMP."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageOps

from mini_agent.errors import UserError
from mini_agent.readers import ocr
from mini_agent.readers.document import Document, Page

FORMATS = ["PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF"]


def read(data: bytes) -> Document:
    if not ocr.is_installed():
        raise UserError(f"This is an image, and it was not read. {ocr.INSTALL}")
    count = frame_count(data)
    pages = [
        Page(
            f"Page {index + 1}",
            ocr.read(frame(data, index)) or "[No text was found in this image.]",
        )
        for index in range(min(count, ocr.MAX_PAGES))
    ]
    notes = [f"Only writing was read, not what the image shows; {ocr.NOTE}"]
    if count > len(pages):
        notes.append(f"Only {len(pages)} of {count} pages were read. Convert the file to PDF.")
    return Document(pages, notes)


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        yield Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise UserError("This image has too many pixels. Save a smaller copy.") from None
    except (OSError, SyntaxError, ValueError):
        raise UserError("This image is damaged. Save it again as PNG or JPEG.") from None


def frame_count(data: bytes) -> int:
    """Only in a TIFF are further frames pages."""
    with _opened(data) as image:
        return getattr(image, "n_frames", 1) if image.format == "TIFF" else 1


def frame(data: bytes, index: int) -> Image.Image:
    """Upright, and on white where it is transparent."""
    with _opened(data) as stored:
        stored.seek(index)
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):
            image = image.convert("I").point(lambda value: value / 256).convert("L")
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        return image.convert("L" if image.mode in ("1", "L") else "RGB")
