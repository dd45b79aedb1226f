"""What an Office file has that its replacement lacks. Each is a zip file of named parts."""

import html
import io
import re
import zipfile
from collections import Counter

PARTS = {  # by the name of a part
    "charts": r"/charts/chart\w*\.xml$",
    "pictures": r"/media/.",
    "comments": r"(?i)/(comments|threadedComments)[^.]*\.xml$",
    "pivot tables": r"/pivotTables/\w+\.xml$",
    "macros": r"vbaProject\.bin$",
    "slides": r"^ppt/slides/\w+\.xml$",
}
FILLED = {  # these count only if they hold something
    "header": r"^word/header\d*\.xml$",
    "footer": r"^word/footer\d*\.xml$",
    "footnotes": r"^word/(foot|end)notes\.xml$",
    "speaker notes": r"^ppt/notesSlides/\w+\.xml$",
}
CONTENT = re.compile(rb"<[wa]:t[ >]|<w:drawing|<w:pict|<w:instrText|<w:fldSimple")
MARKS = {  # by what is in a sheet or a document
    "formulas": rb"<(?:\w+:)?f[ >]",
    "drop-down lists": rb"<(?:\w+:)?dataValidation ",
    "conditional formats": rb"<(?:\w+:)?conditionalFormatting",
    "tracked changes": rb"<w:(?:ins|del) ",
}
TEMPLATE = r"^(word|ppt)/(theme/theme1|slideMasters/\w+)\.xml$"
MAX_PART = 200 * 1024**2


def dropped(old: bytes, new: bytes) -> list[str]:
    try:
        before, after = zipfile.ZipFile(io.BytesIO(old)), zipfile.ZipFile(io.BytesIO(new))
        had, has = _counts(before), _counts(after)
        lost = [f"sheet {name!r}" for name in _sheets(before) if name not in _sheets(after)]
        lost += [
            f"{kind} ({count} before, {has[kind]} now)" if has[kind] else kind
            for kind, count in had.items()
            if count > has[kind]
        ]
        return lost if _parts(before, TEMPLATE) == _parts(after, TEMPLATE) else [*lost, "template"]
    except (zipfile.BadZipFile, RuntimeError, NotImplementedError):  # such as one with a password
        return ["contents, which could not be opened"]


def _parts(file: zipfile.ZipFile, pattern: str) -> list[bytes]:
    names = sorted(name for name in file.namelist() if re.search(pattern, name))
    return [file.open(name).read(MAX_PART) for name in names]


def _counts(file: zipfile.ZipFile) -> Counter[str]:
    counts = Counter[str]()
    for kind, pattern in PARTS.items():
        counts[kind] = sum(bool(re.search(pattern, name)) for name in file.namelist())
    for kind, pattern in FILLED.items():
        counts[kind] = any(map(CONTENT.search, _parts(file, pattern)))
    bodies = _parts(file, r"^(xl/worksheets/\w+|word/document)\.xml$")
    for kind, mark in MARKS.items():
        counts[kind] = any(re.search(mark, body) for body in bodies)
    return counts


def _sheets(file: zipfile.ZipFile) -> list[str]:
    book = b"".join(_parts(file, r"^xl/workbook\.xml$")).decode(errors="replace")
    return list(map(html.unescape, re.findall(r'<(?:\w+:)?sheet [^>]*?\bname="([^"]*)"', book)))
