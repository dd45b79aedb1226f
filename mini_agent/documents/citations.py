"""Extracted values with their evidence, and the check that the evidence is really there."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Self

from pydantic import BaseModel

from mini_agent.protocols import Source
from mini_agent.readers.document import Document, markdown_table

BATCH = 24_000  # characters of a document in one model call


class Answer(str):
    """What `extract` or `classify` says of one file: as text, and as the cells of a row."""

    cells: dict[str, str]

    def __new__(cls, text: str, cells: dict[str, str]) -> Self:
        answer = super().__new__(cls, text)
        answer.cells = cells
        return answer

    def after(self, notes: str, problem: str = "") -> "Answer":
        problems = filter(None, [self.cells.get("problem"), problem])
        return Answer(notes + self, self.cells | {"problem": "; ".join(problems)})


class Finding(BaseModel):
    field: str
    value: str | None = None
    page: int | None = None
    quote: str | None = None
    confidence: float | None = None


class Findings(BaseModel):
    findings: list[Finding]


class Verdict(BaseModel):
    category: str | None = None
    confidence: float
    reason: str

    def answer(self) -> Answer:
        cells = {"category": self.category or "", "confidence": f"{self.confidence:.2f}"}
        category = self.category or "none of these"
        text = f"Category: {category}\nConfidence: {self.confidence:.2f}\nReason: {self.reason}"
        return Answer(text, cells | {"reason": self.reason})


def batches(document: Document) -> Iterator[tuple[int, str]]:
    """The document in pieces that fit a call, each with the number of its last page."""
    text = ""
    for number, page in enumerate(document.pages, 1):
        if text and len(text) + len(page.text) > BATCH:
            yield number - 1, text
            text = ""
        text += f"=== page {number} ===\n{page.text}\n"
    yield len(document.pages), text


def unread(document: Document, last_page: int) -> str:
    """Notes on what a reading that stopped at `last_page` has not seen."""
    count = len(document.pages)
    rest = [f"Only pages 1-{last_page} of {count} were looked at."] if last_page < count else []
    return "".join(f"Note: {note}\n\n" for note in document.notes[:20] + rest)


def from_cloud(name: str, job: Any) -> Finding:
    fields = job.extract_metadata and job.extract_metadata.field_metadata
    about = ((fields and fields.document_metadata) or {}).get(name) or {}
    citation = (about.get("citation") or [{}])[0]
    value = (job.extract_result or {}).get(name)
    return Finding(
        field=name,
        value=None if value is None else str(value),
        page=citation.get("page"),
        quote=citation.get("matching_text"),
        confidence=about.get("confidence"),
    )


def report(findings: list[Finding], document: Document | None) -> Answer:
    """A table of findings. With a document, each quotation is first looked up in it."""
    rows = [["field", "value", "where", "quote", "confidence"]]
    cells, problems = dict[str, str](), []
    for finding in findings:
        if not finding.value:
            rows.append([finding.field, "(not found)"])
            problems.append(f"{finding.field}: not found")
            continue
        where, quote = _cite(finding, document)
        confidence = "" if finding.confidence is None else f"{finding.confidence:.2f}"
        rows.append([finding.field, finding.value, where, quote, confidence])
        place, _, doubt = where.partition("UNVERIFIED: ")
        page = re.sub(r"^(Page|Slide|Part) | \($", "", place)
        name = finding.field
        cells |= {name: finding.value, f"{name}_page": page, f"{name}_quote": quote}
        if doubt:
            problems.append(f"{name}: UNVERIFIED, {doubt.rstrip(')')}")
    return Answer(markdown_table(rows), cells | {"problem": "; ".join(problems)})


def proven(names: list[str], table: str) -> Source:
    """What a model said of a file without proof is not the file's. Only a table can have any."""
    rows = [line for line in table.split("\n") if line[:1] == "|" and "UNVERIFIED" not in line]
    return Source("file", names, "\n".join(rows) or " ")


def _cite(finding: Finding, document: Document | None) -> tuple[str, str]:
    if not (quote := finding.quote) or not (document or finding.page):
        return "UNVERIFIED: no quotation was given", ""
    where = f"Page {finding.page}"
    if document:
        pages = sorted(enumerate(document.pages, 1), key=lambda pair: pair[0] != finding.page)
        where = next((page.label for _, page in pages if contains(page.text, quote)), "")
        if not where:
            return "UNVERIFIED: its quotation is not in the document", ""
    if not contains(quote, finding.value or ""):
        where += " (UNVERIFIED: the value is not in the quotation)"
    return where, quote


def contains(text: str, quote: str) -> bool:
    """Ignoring case, spacing and table marks, but never matching only a part of a number."""
    tokens = [_tokens(each) for each in (text, quote)]
    return bool(tokens[1]) and f" {tokens[1]} " in f" {tokens[0]} "


def _tokens(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("<br>", " ")).casefold().replace("−", "-")
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return " ".join(re.findall(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|[^\s|*\\]", text))
