"""A PDF that is encrypted, though it opens with no password."""

import io

import pytest
from pypdf import PdfReader, PdfWriter
from reportlab.pdfgen.canvas import Canvas

from mini_agent.editing.text import editor
from mini_agent.pages import joined_pdf


@pytest.mark.parametrize("algorithm", ["AES-128", "AES-256"])
def test_an_aes_form_is_filled_in_and_joined(algorithm):
    canvas = Canvas(blank := io.BytesIO())
    canvas.drawString(72, 750, "Claim")
    canvas.acroForm.textfield(name="name", x=72, y=700)
    canvas.save()
    writer = PdfWriter(clone_from=blank)
    writer.encrypt("", "owner", algorithm=algorithm)
    writer.write(locked := io.BytesIO())
    filled, _ = editor.fill("a.pdf", locked.getvalue(), {"name": "North"})
    assert PdfReader(io.BytesIO(filled)).get_form_text_fields() == {"name": "North"}
    joined = joined_pdf.joined({"a.pdf": joined_pdf.opened(locked.getvalue())}, [("a.pdf", 0)])
    assert "Claim" in PdfReader(io.BytesIO(joined)).pages[0].extract_text()
