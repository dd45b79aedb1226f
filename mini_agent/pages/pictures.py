"""Pictures as pages, and pages as pictures."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL import Image, ImageOps

from mini_agent.errors import UserError

FORMATS = ["PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF"]
A4 = (595.28, 841.89)  # points
QUALITY = 90


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        yield Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise UserError("This image has too many pixels. Save a smaller copy.") from None
    except (OSError, SyntaxError, ValueError):
        raise UserError("This image is damaged. Save it again as PNG or JPEG.") from None


def count(data: bytes) -> int:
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


def to_pdf(data: bytes) -> bytes:
    """Each page is A4, turned as its picture is. A photo loses its EXIF data, such as its place."""
    from reportlab import rl_config
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    rl_config.useA85 = False
    canvas = Canvas(file := io.BytesIO(), invariant=True)
    for index in range(count(data)):
        image = frame(data, index)
        width, height = A4[::-1] if image.width > image.height else A4
        scale = min(width / image.width, height / image.height, 1)
        across, down = image.width * scale, image.height * scale
        is_photo = data.startswith(b"\xff\xd8")
        source = ImageReader(io.BytesIO(saved(image, "JPEG")) if is_photo else image)
        canvas.setPageSize((width, height))
        canvas.drawImage(source, (width - across) / 2, (height - down) / 2, across, down)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def drawn(
    pdf: bytes, index: int, max_side: int, max_scale: float, corner: float = float("inf")
) -> tuple[Image.Image, bool]:
    """A page, or of a page larger than `corner` points only its top left; and whether it is cut."""
    with pdfium.PdfDocument(pdf) as document:
        document.init_forms()
        with closing(document[index]) as page:
            width, height = page.get_size()
            across, down = min(width, corner), min(height, corner)
            scale = min(max_scale, (max_side - 0.01) / max(across, down))
            bitmap = page.render(scale, crop=(0, height - down, width - across, 0))
            return bitmap.to_pil().convert("RGB"), (across, down) != (width, height)


def saved(image: Image.Image, kind: str, quality: int = QUALITY) -> bytes:
    image.info.clear()
    image.save(file := io.BytesIO(), kind, quality=quality)
    return file.getvalue()
