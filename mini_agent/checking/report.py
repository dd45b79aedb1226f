"""What a check found, in words for the model and for the user."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from mini_agent.checking.provenance import LEVELS, Check
from mini_agent.person.language import Voice
from mini_agent.readers.sheets import some

WORDS = {"computed": "computed by a query", "matched": "matched to a source"}
UNCHECKED = "Dates, ids and counts up to 12 were not checked."
SEEN = f"A second reading judged their meaning. {UNCHECKED}"
UNSEEN = "Their meaning was not checked, nor were dates, ids and counts up to 12."


@dataclass
class Report:
    checks: list[Check] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)  # that code found, other than in figures
    objections: list[str] = field(default_factory=list)  # a model's
    unchecked: list[str] = field(default_factory=list)  # a check that could not run

    def add(self, findings: "Report") -> None:
        self.checks += findings.checks
        self.flaws += findings.flaws
        self.unchecked += findings.unchecked

    def problems(self, language: str = "en") -> list[str]:
        """Files that lack the same figures share a line."""
        say, places = Voice(language), defaultdict[str, list[str]](list)
        doubted = (check for check in self.checks if check.level == "unverified")
        for file, own in groupby(doubted, lambda check: check.file or say("The answer")):
            notes = ((c.text, "; ".join(filter(None, [c.where, say(c.doubt)]))) for c in own)
            named = dict.fromkeys(f"{say(text)} ({why})".removesuffix(" ()") for text, why in notes)
            places[some(list(named), 20)].append(file)
        return self.flaws + [f"{some(own, 3)}: no source for {f}" for f, own in places.items()]

    def summary(self, sources: list[str], language: str) -> str:
        """Empty, if there is nothing to report."""
        levels, lines, say = [check.level for check in self.checks], [], Voice(language)
        if self.checks:
            parts = [say(f"{levels.count(n):,} {WORDS.get(n, n)}") for n in LEVELS if n in levels]
            limit = SEEN if any(each.objection is not None for each in self.checks) else UNSEEN
            lines.append(f"Checked: {('，' if language == 'zh' else ', ').join(parts)}. {limit}")
            lines += [f"Sources: {some(list(map(say, sources)), 12)}."] if sources else []
        items = [f"- Unverified: {each}" for each in self.problems(language)]
        items += [f"- Doubted: {each}" for each in self.objections]
        items += [f"- Not checked: {each}" for each in self.unchecked]
        lines += ["Open items:", *items] if items else []
        return "\n\n" + say("\n".join(lines), "answers") if lines else ""
