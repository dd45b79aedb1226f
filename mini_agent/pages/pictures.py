"""Pictures as pages, and pages as pictures."""

import io
from contextlib import closing

import pypdfium2 as pdfium
from PIL import Image

from mini_agent.readers.image import frame, frame_count

A4 = (595.28, 841.89)  # points
QUALITY = 90


def to_pdf(data: bytes) -> bytes:
    """Each page is A4, turned as its picture is. A photo loses its EXIF data, such as its place."""
    from reportlab import rl_config
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    rl_config.useA85 = False
    canvas = Canvas(file := io.BytesIO(), invariant=True)
    for index in range(frame_count(data)):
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
