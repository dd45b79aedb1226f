"""What a check found, in words for the model and for the user."""

from collections import Counter
from dataclasses import dataclass, field

from mini_agent.checking.figure_tracer import Findings
from mini_agent.checking.page import NOT_CHECKED
from mini_agent.checking.provenance import Check
from mini_agent.person.language import Voice
from mini_agent.readers.sheets import some

WORDS = {
    "computed": "computed by a query",
    "matched": "matched to a source",
    "unverified": "unverified",
}


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)  # the model can fix these
    unchecked: list[str] = field(default_factory=list)  # a check that could not run
    checks: list[Check] = field(default_factory=list)

    def add(self, place: str, findings: Findings) -> None:
        self.checks += findings.checks
        self.unchecked += findings.unchecked
        self.problems += findings.flaws
        if doubted := [check for check in findings.checks if check.level == "unverified"]:
            self.problems.append(_doubts(place, doubted, Voice()))

    @property
    def sources(self) -> set[str]:
        return {name for check in self.checks for name in check.names}

    def summary(self, sources: list[str], language: str) -> str:
        """Empty, if there is nothing to report."""
        counts, lines = Counter[str](check.level for check in self.checks), []
        say = Voice(language)
        if self.checks:
            parts = [say(f"{counts[level]:,} {WORDS[level]}") for level in WORDS if counts[level]]
            lines.append(
                f"Checked: {('，' if language == 'zh' else ', ').join(parts)}. {NOT_CHECKED}"
            )
            named = some(list(map(say, sources)), 12)
            if language == "zh" and len(sources) > 12:
                named = f"{named.rpartition(' and ')[0]} 等 {len(sources)} 个"
            lines += [f"Sources: {named}."] if sources else []
        items = [f"- Unverified: {self._reworded(each, say)}" for each in self.problems]
        items += [f"- Not checked: {each}" for each in self.unchecked]
        lines += ["Open items:", *items] if items else []
        return "\n\n" + say("\n".join(lines), "answers") if lines else ""

    def _reworded(self, problem: str, say: Voice) -> str:
        """The model was told in English. The reasons inside a line are not translated with it."""
        place = problem.partition(": no source for ")[0]
        own = [each for each in self.checks if (each.file or "The answer") == place]
        doubted = [each for each in own if each.level == "unverified"]
        return _doubts(place, doubted, say) if doubted else problem


def _doubts(place: str, doubted: list[Check], say: Voice) -> str:
    named = dict.fromkeys(_named(check, say) for check in doubted)
    return f"{place}: no source for {some(list(named), 20)}"


def _named(check: Check, say: Voice) -> str:
    notes = "; ".join(filter(None, [check.where, say(check.doubt)]))
    return f"{say(check.text)} ({notes})" if notes else say(check.text)
