"""Open a file or read an answer, and list what it claims and what is plainly wrong with it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from mini_agent.checking import figures, passages
from mini_agent.checking.figures import Figure
from mini_agent.checking.provenance import Asked, Draft
from mini_agent.documents import formats
from mini_agent.documents.file_writer import PLACEHOLDER as QUERY
from mini_agent.errors import UserError
from mini_agent.processes import aside, isolated
from mini_agent.readers.document import Document, Page
from mini_agent.text import decode

EXTENSIONS = " ".join(each.extensions for each in [*formats.FORMATS.values(), formats.TEXT]).split()
FORMULA_ERROR = re.compile(r"#(?:REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|N/A|SPILL!)")
PLACEHOLDER = re.compile(
    r"\{\{[^{}]{0,500}\}\}|\bTBD\b|\bTODO\b(?=:|\]|\.|\s*\|)|\bXXX+\b|\bX{1,2}(?:\.X+)?%|待补充|待填"
    r"|(?i:lorem ipsum|\[(?:table \d+|(?:insert|your|placeholder)\b[^\]]{0,60})\](?!\())",
    re.ASCII,
)
TYPED_FORMULA = re.compile(r"\{\{=(.*?)\}\}(?!\})")
TABLE_MARK = re.compile(r"(?im)^\s*\[table \d+\]\s*$")
ROW = re.compile(r"^\| \d+ | \(=[^|]*\)(?= \|)")  # a row's number, and formulas, change as it moves
HEAD = 8  # lines
SECONDS = 120
CODE = {
    "py",
    "js",
    "ts",
    "sh",
    "ps1",
    "bat",
    "css",
    "sql",
    "svg",
    "toml",
    "ini",
    "c",
    "java",
    "go",
    "rs",
    "r",
    "vba",
    "bas",
}
_SEAL = {code: 0x100000 + code for code in range(32, 127)}  # a private-use plane
_HERE = "\U00100001"
FILE_NAME = re.compile(rf"[\w./-]*\w\.(?:{'|'.join(EXTENSIONS)}|json)(?![a-zA-Z])")
# "I could not find gone.txt" and "I can write a.docx next" do not say that there is such a file.
DOUBT = re.compile(
    r"(?i)\b(no|not|cannot|missing|if|shall|can|could)\b|n['’]t\b|[不没未无]|如需|可以"
)


class Content(NamedTuple):
    figures: list[Figure]
    flaws: list[tuple[str, str]]  # what, and where
    formulas: int  # those that have no value until Excel calculates them


def makes_claims(path: str) -> bool:
    """Documents and text of every kind do. Numbers in code are not claims."""
    return PurePosixPath(path).suffix[1:].lower() not in CODE and formats.claimed(path) != "image"


def sealed(draft: Draft) -> str:
    """The draft with its queries' values in place, in characters that are taken for no figure."""
    values = {asked.sql: asked.value.translate(_SEAL) for asked in draft.queries}
    text = QUERY.sub(lambda query: values.get(query[1].strip(), query[0]), draft.text)
    return TYPED_FORMULA.sub(lambda formula: f"={formula[1]}".translate(_SEAL), text)


def unsealed(text: str) -> str:
    return text.translate({hidden: plain for plain, hidden in _SEAL.items()})


def sentence_of(asked: Asked, draft: Draft) -> str:
    """Where a placeholder stands."""
    own = [
        each.model_copy(update={"value": _HERE}) if each is asked else each
        for each in draft.queries
    ]
    found = passages.split(sealed(draft.model_copy(update={"queries": own})))
    line = next((each.line for each in found if _HERE in each.line), "")
    return unsealed(line.replace(_HERE, asked.value))


async def news(path: str, old: bytes, new: bytes) -> str:
    """For a tool that does not say what was typed: the lines that the file has gained."""
    try:
        return await isolated(_gained, path, old, new, seconds=SECONDS)
    except UserError:  # `claimed` will say why
        return ""


def _gained(path: str, old: bytes, new: bytes) -> str:
    is_read = formats.by_name(path).refuses_text
    if not is_read and not old:
        return decode(new).text
    before, after = (_opened(path, data) for data in (old, new))
    return _text(_without(after, before))


async def claimed(path: str, data: bytes, base: bytes | None, drafts: list[Draft]) -> Content:
    """The figures that the model typed and the file still holds, and what is plainly wrong."""
    if not drafts or not makes_claims(path):
        return Content([], [], 0)
    is_own_form = not formats.by_name(path).refuses_text
    is_fresh = len(drafts) == 1 and drafts[0].is_whole and not base
    if is_fresh and not TYPED_FORMULA.search(drafts[0].text):
        text = sealed(drafts[0])
        if is_own_form:
            return await aside(_scan_bytes, path, text.encode(errors="replace"))
        return scan(Document([Page("Part 1", TABLE_MARK.sub("", text))]))
    return await isolated(_edited, path, data, base or b"", drafts, seconds=SECONDS)


def _scan_bytes(path: str, data: bytes) -> Content:
    return scan(_opened(path, data))


def _edited(path: str, data: bytes, base: bytes, drafts: list[Draft]) -> Content:
    text = "\n\n".join(map(sealed, drafts))
    digits = re.findall(r"\d+(?:\.\d+)?", text)  # in a CSV file, 12,345 is two numbers
    typed = sorted(figures.numbers(text) | set(map(float, digits)))
    new, old = _opened(path, data), _base(PurePosixPath(path).suffix, base)
    # The agent answers for what it put in a file, and not for what the user had there.
    gained, lost = scan(_without(new, old)), scan(_without(old, new))
    old_figures = {(each.text, each.passage.column) for each in lost.figures}
    added = [each for each in gained.figures if (each.text, each.passage.column) not in old_figures]
    flaws = [each for each in gained.flaws if each[0] not in dict(lost.flaws)]

    def was_typed(figure: Figure) -> bool:
        low, high = figure.readings[0]
        return bisect_left(typed, low) < bisect_right(typed, high)

    return Content(list(filter(was_typed, added)), flaws, max(gained.formulas - lost.formulas, 0))


@lru_cache(maxsize=1)
def _base(ending: str, data: bytes) -> Document:
    """Every letter of a mail merge has the same one."""
    return _opened(f"original{ending}", data)


def _opened(path: str, data: bytes) -> Document:
    if not data.strip():
        return Document([])
    if path.lower().endswith((".ics", ".vcf")):  # the other lines are dates and codes
        text = re.sub(r"\r?\n[ \t]", "", decode(data).text).replace("\\,", ",")
        lines = re.findall(r"(?im)^(?:summary|description|comment|note)[^:\n]*:(.*)", text)
        return Document([Page("Part 1", "\n".join(lines).replace("\\n", "\n"))])
    return formats.read(path, data)


def _without(document: Document, other: Document) -> Document:
    """Only the lines that the other lacks, wherever they have moved, and the heads of tables."""
    known = {ROW.sub("", line) for page in other.pages for line in page.text.split("\n")}
    pages = []
    for page in document.pages:
        lines = page.text.split("\n")
        is_top = not re.search(r"ows (?![1-9]-)", page.label)
        kept = [
            line
            for place, line in enumerate(lines)
            if ROW.sub("", line) not in known
            or "|---" in "".join(lines[place : place + 2])
            or is_top
            and place < HEAD
            and line.startswith("|")
        ]
        pages.append(Page(page.label, "\n".join(kept)))
    return Document(pages)


def _text(document: Document) -> str:
    return "\n\n".join(f"## {page.label}\n\n{page.text}" for page in document.pages)


def scan(document: Document) -> Content:
    found = figures.find(text := _text(document))
    flaws = [
        (f"{kind} {flaw[:40]}", "" if page.label == "Part 1" else page.label)
        for page in document.pages
        for kind, pattern in (("formula error", FORMULA_ERROR), ("placeholder", PLACEHOLDER))
        for flaw in pattern.findall(page.text)
    ]
    found = [each._replace(where="") if each.where == "Part 1" else each for each in found]
    return Content(found, list(dict.fromkeys(flaws)), text.count("(no stored value)"))


def without_names(text: str, paths: Iterable[str]) -> str:
    """Take out the names of real files, which may hold spaces and digits, and blocks of code."""
    text = re.sub(r"(?s)https?://[!-~]+|```[a-z]+\n.*?```", " ", text)
    names = {name for path in paths for name in (path, PurePosixPath(path).name) if "." in name}
    for name in sorted((name for name in names if name in text), key=len, reverse=True):
        text = re.sub(rf"(?<![\w/-])(\./)?{re.escape(name)}(?!\w)", " ", text, flags=re.ASCII)
    return text


def missing_files(answer: str, paths: Iterable[str]) -> list[str]:
    clauses = re.split(r"[.!?;]\s|[\n。；，]|, but ", without_names(answer, paths))
    claims = [clause for clause in clauses if not DOUBT.search(FILE_NAME.sub("", clause))]
    return list(dict.fromkeys(name for claim in claims for name in FILE_NAME.findall(claim)))
