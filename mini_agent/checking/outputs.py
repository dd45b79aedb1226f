"""Open a file or read an answer, and list what it claims and what is plainly wrong with it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from mini_agent.checking import figures
from mini_agent.checking.figures import Figure
from mini_agent.documents import formats
from mini_agent.readers.document import Document

EXTENSIONS = " ".join(each.extensions for each in [*formats.FORMATS.values(), formats.TEXT]).split()
FORMULA_ERROR = re.compile(r"#(?:REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|N/A|SPILL!)")
PLACEHOLDER = re.compile(
    r"\{\{[^{}]{0,500}\}\}|\bTBD\b|\bTODO\b(?=:|\]|\.|\s*\|)|\bXXX+\b|\bX{1,2}(?:\.X+)?%|待补充|待填"
    r"|(?i:lorem ipsum|\[(?:table \d+|(?:insert|your|placeholder)\b[^\]]{0,60})\](?!\())",
    re.ASCII,
)
FORMULA = re.compile(r"=[^|\n]*\(no stored value\)")
FILE_NAME = re.compile(rf"[\w./-]*\w\.(?:{'|'.join(EXTENSIONS)}|json)(?![a-zA-Z])")
# "I could not find gone.txt" and "I can write a.docx next" do not say that there is such a file.
DOUBT = re.compile(
    r"(?i)\b(no|not|cannot|missing|if|shall|can|could)\b|n['’]t\b|[不没未无]|如需|可以"
)


class Content(NamedTuple):
    figures: list[Figure]
    flaws: list[tuple[str, str]]  # what, and where
    formulas: int  # those that have no value until Excel calculates them


def is_document(path: str) -> bool:
    return formats.claimed(path) not in (None, "image")


def makes_claims(path: str) -> bool:
    """Documents and prose do. Numbers in code are not claims."""
    return is_document(path) or formats.is_named(path, formats.TEXT)


def scan(document: Document) -> Content:
    found, flaws, formulas = [], [], 0
    for page in document.pages:
        where = "" if page.label == "Part 1" else page.label
        # In a formula, * 100 changes the unit and $B$20 is an address. Other constants are claims.
        text, count = FORMULA.subn(lambda f: re.sub(r"[*/]10+\b|\$", "", f[0]), page.text)
        found += figures.find(text, where)
        formulas += count
        for kind, pattern in (("formula error", FORMULA_ERROR), ("placeholder", PLACEHOLDER)):
            flaws += [(f"{kind} {flaw[:40]}", where) for flaw in pattern.findall(page.text)]
    return Content(list(dict.fromkeys(found)), list(dict.fromkeys(flaws)), formulas)


def added(document: Document, original: Document | None) -> Content:
    """The agent answers for what it put in a file, and not for what the user had there."""
    new, old = scan(document), scan(original or Document([]))
    old_figures, old_flaws = {each.text for each in old.figures}, {what for what, _ in old.flaws}
    return Content(
        [each for each in new.figures if each.text not in old_figures],
        [each for each in new.flaws if each[0] not in old_flaws],
        max(new.formulas - old.formulas, 0),
    )


def numbers(document: Document) -> set[float]:
    return figures.numbers("\n\n".join(page.text for page in document.pages))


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
