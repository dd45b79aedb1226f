"""What a second model is asked about a task's figures, and what becomes of its answer."""

from collections import defaultdict

from pydantic import BaseModel

from mini_agent.checking.provenance import Check, of_file
from mini_agent.checking.report import Report
from mini_agent.documents import file_reader
from mini_agent.protocols import Workspace
from mini_agent.readers.sheets import some

MAX_SENTENCES, MAX_FILES = 40_000, 20_000  # characters in one question
BRIEF = 300  # characters of a query that stand beside each of its figures
TASK = """\
You check another's report. Code has found where each figure came from, and that its value agrees. \
You judge only whether each numbered item says what its evidence says. Object to an item if
- it says a figure of the wrong thing: another row, column, period, party, unit or direction;
- or its query answers another question than the sentence, or the user's task, asks.
Rounding, translation, other words for the same thing, and what the user said are fine. So is all \
that the evidence does not settle. Most items are right: list only those that are clearly wrong. \
Give each reason in one short sentence, in the language of the item.
In broken_rules, list each of the owner's rules that the work clearly breaks, and where."""


class Objection(BaseModel):
    item: int
    reason: str


class Review(BaseModel):
    objections: list[Objection]
    broken_rules: list[str]


async def starts_of(workspace: Workspace, paths: list[str], answer: str, report: Report) -> str:
    """For the owner's rules. Of a mail merge's letters, one stands for all."""
    alike = {m.template or path: path for path in paths if (m := of_file(workspace, path))}
    texts, shown = [f"# The answer\n{answer[:4_000]}"], list(alike.values())[:10]
    for path in shown:
        document = await file_reader.read(path, workspace.read(path))
        text = file_reader.present(document, [], room := MAX_FILES // len(shown))
        texts.append(f"# File {path}\n{text[:room]}")
        if len(text) > room or "[Cut: " in text:
            report.unchecked.append(f"the rules in AGENTS.md, past the start of {path}")
    if rest := list(alike.values())[10:]:
        report.unchecked.append(f"the rules in AGENTS.md, in {some(rest)}")
    return "\n\n" + "\n\n".join(texts)


class Question:
    """Each sentence stands once, with its evidence, however many files hold it."""

    def __init__(self, task: str, report: Report) -> None:
        self.report, self.sentences = report, defaultdict[str, list[Check]](list)
        # If not all fit, the answer and the prose matter more than the rows of a table.
        for check in sorted(report.checks, key=lambda c: (c.sentence[:1] == "|", bool(c.file))):
            if check.level != "unverified" and (check.sentence or check.sql):
                self.sentences[check.sentence or check.source].append(check)
        self.text, self.items = f"# The user's task\n{task[:4_000]}", list[str]()
        queries = {""}
        for key, own in self.sentences.items():
            parts = [f"# Item {len(self.items) + 1}, in {own[0].file or 'the answer'}"]
            parts += [own[0].sentence, *dict.fromkeys(map(_evidence, own))]
            long = {c.sql[:6_000] for c in own if c.sql not in c.source[:BRIEF]} - queries
            parts += [f"All of that query, for later items too:\n{sql}" for sql in sorted(long)]
            if self._add("\n".join(parts)):
                self.items.append(key)
                queries |= long
        # No sentence goes unread for the sake of these, so they come last.
        for text in dict.fromkeys(c.context for key in self.items for c in self.sentences[key]):
            if text and text not in self.text:
                self._add(f"# More of one of those sources\n{text}")

    def _add(self, part: str) -> bool:
        fits = len(self.text) + len(part) + 2 <= MAX_SENTENCES
        self.text += f"\n\n{part}" if fits else ""
        return fits

    def note(self, review: Review) -> None:
        """Put the answer in the report."""
        reasons = {each.item: " ".join(each.reason.split()) or "?" for each in review.objections}
        report, verdicts = self.report, dict[Check, str]()
        for number, sentence in enumerate(self.items, 1):
            own, reason = self.sentences[sentence], reasons.get(number, "")[:300]
            verdicts |= dict.fromkeys(own, reason)
            if reason:
                place, line = own[0].file or "The answer", sentence.rpartition("\n")[2][:200]
                report.objections.append(f"{place}: {line} ({reason})")
        report.checks = [each._replace(objection=verdicts.get(each)) for each in report.checks]
        if unseen := len(self.sentences) - len(self.items):
            report.unchecked.append(f"the meaning of {unseen:,} sentence(s); /sources says which")


def _evidence(check: Check) -> str:
    rivals = check.rivals and f"Or it may be from:\n{check.rivals[:600]}"
    lines = check.evidence if len(check.evidence) < 1_200 else check.evidence[:1_200] + "... [cut]"
    return f"- {check.text} is from {check.source[:BRIEF]}\n{lines}\n{rivals}".strip()
