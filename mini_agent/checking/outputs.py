"""Open a file or read an answer, and list what it claims and what is plainly wrong with it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from mini_agent.checking import figures, passages
from mini_agent.checking.figures import SEAL, UNSEAL, Figure
from mini_agent.checking.provenance import Asked, Draft
from mini_agent.documents import file_writer, formats
from mini_agent.processes import SECONDS, isolated
from mini_agent.readers.document import Page
from mini_agent.text import decode

QUERY = file_writer.PLACEHOLDER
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
DATE = re.compile(r"\d{4}(?:[-/]\d\d?){2}(?!\d)")  # its 11 must not make a query's 11 look typed
HEAD = 8  # lines
CODE = "py js ts sh ps1 bat css sql svg toml ini c java go rs r vba bas"
_HERE = "\U00100001"
FILE_NAME = re.compile(rf"[\w./-]*\w\.(?:{'|'.join(EXTENSIONS)}|json)(?![a-zA-Z])")
# "I could not find gone.txt" and "I can write a.docx next" do not say that there is such a file.
DOUBT = re.compile(
    r"(?i)\b(no|not|cannot|missing|if|shall|can|could)\b|n['’]t\b|[不没未无]|如需|可以"
)


class Content(NamedTuple):
    figures: list[Figure]
    flaws: dict[str, str]  # what, and where
    formulas: int  # those that have no value until Excel calculates them
    replaced: frozenset[str] = frozenset()  # the queries whose figures a later edit took out


def makes_claims(path: str) -> bool:
    """Documents and text of every kind do. Numbers in code are not claims."""
    is_code = PurePosixPath(path).suffix[1:].lower() in CODE.split()
    return not is_code and formats.claimed(path) != "image"


def sealed(draft: Draft) -> str:
    """The draft with its queries' values in place, in characters that are taken for no figure."""
    values = {asked.sql: asked.value.translate(SEAL) for asked in draft.queries}
    text = QUERY.sub(lambda query: values.get(query[1].strip(), query[0]), draft.text or "")
    return TYPED_FORMULA.sub(lambda formula: f"={formula[1]}".translate(SEAL), text)


def sentences_of(asked: Asked, draft: Draft) -> list[str]:
    """Where a placeholder stands. A table stands in none."""
    own = [q.model_copy(update={"value": _HERE}) if q is asked else q for q in draft.queries]
    found = passages.split(sealed(draft.model_copy(update={"queries": own}))) if asked.value else []
    lines = [each.line.replace(_HERE, asked.value) for each in found if _HERE in each.line]
    return [line.translate(UNSEAL) for line in lines] or [""]


async def claimed(path: str, data: bytes, base: bytes, drafts: list[Draft]) -> Content:
    """The figures that the model typed and the file still holds, and what is plainly wrong."""
    if not drafts or not makes_claims(path):
        return Content([], {}, 0)
    if base or drafts[1:] or not drafts[0].is_whole or "{{=" in (drafts[0].text or ""):
        return await isolated(_edited, path, data, base, drafts, seconds=SECONDS)
    text = sealed(drafts[0])
    if formats.by_name(path).refuses_text:
        return _scan([Page("Part 1", TABLE_MARK.sub("", text))])
    return _scan(_opened(path, text.encode(errors="replace")))


def _edited(path: str, data: bytes, base: bytes, drafts: list[Draft]) -> Content:
    """The agent answers for what it put in a file, and not for what the user had there."""
    new, old = _opened(path, data), _opened(path, base)
    gained, lost = _scan(_without(new, old)), _scan(_without(old, new))
    old_figures = {(each.text, each.passage.column) for each in lost.figures}
    added = [each for each in gained.figures if (each.text, each.passage.column) not in old_figures]
    if all(draft.text is not None for draft in drafts):
        typed = figures.numbers(DATE.sub(" ", "\n\n".join(map(sealed, drafts))))
        # A cell may show as 12% the 0.123 that was typed.
        spans = [(f, f.span[0] * n, f.span[1] * n) for f in added for n in {1, f.factor}]
        added = [f for f, low, high in spans if bisect_left(typed, low) < bisect_right(typed, high)]
    flaws = {flaw: place for flaw, place in gained.flaws.items() if flaw not in lost.flaws}
    text = "" if formats.by_name(path).tables else "\n".join(page.text for page in new)
    replaced = {q.sql for d in drafts[:-1] for q in d.queries if text and _is_gone(q, text)}
    replaced -= {asked.sql for asked in drafts[-1].queries}
    return Content(added, flaws, max(gained.formulas - lost.formulas, 0), frozenset(replaced))


def _is_gone(asked: Asked, text: str) -> bool:
    """One corrected cell leaves a table standing. A new column of amounts does not."""
    looks = re.findall(r"\d+(?:[.,]\d+)*", asked.value or asked.rows)
    return sum(each not in text for each in looks) > len(looks) / 4


def _opened(path: str, data: bytes) -> list[Page]:
    if not data.strip():
        return []
    if path.lower().endswith((".ics", ".vcf")):  # the other lines are dates and codes
        text = re.sub(r"\r?\n[ \t]", "", decode(data).text).replace("\\,", ",")
        lines = re.findall(r"(?im)^(?:summary|description|comment|note)[^:\n]*:(.*)", text)
        return [Page("Part 1", "\n".join(lines).replace("\\n", "\n"))]
    return formats.read(path, data).pages


def _without(document: list[Page], other: list[Page]) -> list[Page]:
    """Only the lines that the other lacks, wherever they have moved, and the heads of tables."""
    known = {ROW.sub("", line) for page in other for line in page.text.split("\n")}
    pages = []
    for page in document:
        lines = page.text.split("\n")
        is_top = not re.search(r"ows (?![1-9]-)", page.label)
        heads = {n for n, line in enumerate(lines[:HEAD]) if is_top and line.startswith("|")}
        heads |= {n for n in range(len(lines)) if "|---" in "".join(lines[n : n + 2])}
        kept = [
            text for n, text in enumerate(lines) if n in heads or ROW.sub("", text) not in known
        ]
        pages.append(Page(page.label, "\n".join(kept)))
    return pages


def _scan(pages: list[Page]) -> Content:
    text = "\n\n".join(f"## {page.label}\n\n{page.text}" for page in pages)
    flaws = {
        f"{kind} {flaw[:40]}": "" if page.label == "Part 1" else f" ({page.label})"
        for page in pages
        for kind, pattern in (("formula error", FORMULA_ERROR), ("placeholder", PLACEHOLDER))
        for flaw in pattern.findall(page.text)
    }
    return Content(figures.find(text), flaws, text.count("(no stored value)"))


def with_names_sealed(text: str, paths: Iterable[str]) -> str:
    """The names of real files may hold spaces and digits, and are no figures. Nor is code."""
    text = re.sub(r"(?s)https?://[!-~]+|```[a-z]+\n.*?```", " ", text)
    names = {name for path in paths for name in (path, PurePosixPath(path).name) if "." in name}
    for name in sorted((name for name in names if name in text), key=len, reverse=True):
        own = rf"(?<![\w/-])(\./)?{re.escape(name)}(?!\w)"
        text = re.sub(own, lambda found: found[0].translate(SEAL), text, flags=re.ASCII)
    return text


def missing_files(answer: str, paths: Iterable[str]) -> list[str]:
    clauses = re.split(r"[.!?;]\s|[\n。；，]|, but ", with_names_sealed(answer, paths))
    claims = [clause for clause in clauses if not DOUBT.search(FILE_NAME.sub("", clause))]
    return list(dict.fromkeys(name for claim in claims for name in FILE_NAME.findall(claim)))
