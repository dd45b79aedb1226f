"""Filled-in form fields and sticky notes, which a PDF stores apart from its page's text."""

from collections.abc import Callable, Iterator
from ctypes import c_ushort

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from mini_agent.readers.boxes import Box, contains, group_lines, join_phrases

EM = 10  # points: the height that a field's value is given among the page's words
CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
MARKS = {raw.FPDF_FORMFIELD_CHECKBOX: "☐☒", raw.FPDF_FORMFIELD_RADIOBUTTON: "○◉"}


def read(page: pdfium.PdfPage, words: list[Box]) -> tuple[list[Box], list[str]]:
    """Each field's value as a word in its place, and a line for each field and note."""
    values, lines, rectangle = [], [], raw.FS_RECTF()
    for note in _annotations(page):
        kind = raw.FPDFAnnot_GetSubtype(note)
        raw.FPDFAnnot_GetRect(note, rectangle)
        area = Box(rectangle.left, -rectangle.top, rectangle.right, -rectangle.bottom)
        if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            shown, line = _field(page.formenv, note, area, words)
            if shown:
                values.append(Box(area.left, area.y - EM / 2, area.right, area.y + EM / 2, shown))
            if line:
                lines.append(line)
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            cut = [word.text for word in words if contains(area, word)]
            lines.append(f"Struck out by a reviewer: {' '.join(cut)}")
        comment = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        if comment and kind != raw.FPDF_ANNOT_LINK:
            lines.append(f"Comment: {comment}")
    return values, list(dict.fromkeys(lines))


def _annotations(page: pdfium.PdfPage) -> Iterator[raw.FPDF_ANNOTATION]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        yield (note := raw.FPDFPage_GetAnnot(page, index))
        raw.FPDFPage_CloseAnnot(note)


def _field(form: object, note: object, area: Box, words: list[Box]) -> tuple[str, str]:
    """A choice is stored as a code, such as 7. What the person chose is its label."""
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, note)
    shown = value = _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
    kind = raw.FPDFAnnot_GetFormFieldType(form, note)
    if kind in CHOICES:
        options = range(raw.FPDFAnnot_GetOptionCount(form, note))
        chosen = (n for n in options if raw.FPDFAnnot_IsOptionSelected(form, note, n))
        labels = (_string(raw.FPDFAnnot_GetOptionLabel, form, note, n) for n in chosen)
        shown = value = ", ".join(labels) or value
    if kind in MARKS:
        is_on = bool(raw.FPDFAnnot_IsChecked(form, note))
        shown = MARKS[kind][is_on]
        if kind == raw.FPDF_FORMFIELD_RADIOBUTTON:
            is_code = len(value) < 2 or value[-1].isdigit()
            if not is_on:
                value = ""
            elif is_code:
                value = _label(area, words) or value
    return shown, value and f"Form field {name}: {value}"


def _label(area: Box, words: list[Box]) -> str:
    beside = [word for word in words if area.top <= word.y <= area.bottom]
    phrases = [phrase for line in group_lines(beside) for phrase in join_phrases(line)]
    phrases.sort(key=lambda box: max(box.left - area.right, area.left - box.right))
    return f"{phrases[0].text} (the nearest label)" if phrases else ""


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium getter twice: for the length of a string, then for the string."""
    length = getter(*arguments, None, 0)
    buffer = (c_ushort * (length // 2))()
    getter(*arguments, buffer, length)
    return " ".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").split())
