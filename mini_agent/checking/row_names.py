"""Which rows a sentence names, and which of its figures each name belongs to."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from mini_agent.checking import facts, figures, meanings
from mini_agent.checking.figures import Figure

PERIODS = [{f"month {n}" for n in range(1, 13)}, {f"quarter {n}" for n in range(1, 5)}]
PLACE = re.compile(r"(地区|大区|门店|分店|[区店市省仓])$")
IN_TURN = re.compile(r"(?i)respectively|分别|依次")
FORMER = re.compile(
    r"(?i)(\b(from|against|vs\.?|versus|than|of|compared with) (the |a )?|[从由较比])$"
)


class Mention(NamedTuple):
    label: str
    start: int
    end: int
    is_firm: bool  # "than North" and "by June" name a row without saying that the figure is its


class Names:
    """Every label that the model was shown."""

    def __init__(self, evidence: list[facts.Evidence]) -> None:
        groups = [group for each in evidence for group in each.rows]
        self.rows = set[str]().union(*groups)
        groups += [group for each in evidence for group in each.columns]
        self.rivals = defaultdict[str, set[str]](set)
        self.spellings: dict[str, str] = {}
        for group in {frozenset(each - PERIODS[0] - PERIODS[1]) for each in groups}:
            words = Counter(word for label in group for word in set(_short_forms(label)))
            for label in group:
                self.rivals[label] |= group
                self.spellings |= {w: label for w in _short_forms(label) if words[w] == 1}
        self.spellings |= {label: label for label in self.rivals if label}
        self.rivals |= {label: group for group in PERIODS for label in group}

    def in_text(self, text: str) -> list[Mention]:
        spans = [(meanings.period(m), *m.span(), True) for m in meanings.PERIOD.finditer(text)]
        lower = text.lower()
        for spelling in sorted((s for s in self.spellings if s in lower), key=len, reverse=True):
            label = self.spellings[spelling]
            edge = r"[a-z\d]" if spelling.isascii() else "(?!)"
            whole = rf"(?<!{edge})(?<!\d[.,]){re.escape(spelling)}s?(?!{edge})(?!(?<=\d)[.,]\d)"
            for found in re.finditer(whole, lower):
                start, end = found.span()
                is_name = not text[start:end].islower() and not text.startswith("A ", start)
                is_sure = is_name or spelling == label and len(label) > 3
                if not is_name and len(label) < 3:  # "its" is not the IT department
                    continue
                if not any(a <= start and end <= b for _, a, b, _ in spans):
                    spans.append((label, start, end, is_sure and not re.fullmatch(r"\d\d?", label)))
        return sorted(
            (
                Mention(n, a, b, sure and not meanings.REFERENCE.search(text[:a]))
                for n, a, b, sure in spans
            ),
            key=lambda mention: mention.start,
        )


def _short_forms(label: str) -> list[str]:
    """Acme for Acme Corporation, and 华东 for 华东区."""
    short = [*re.findall(r"^[a-z]{4,}(?= )", label), PLACE.sub("", label)]
    short += re.findall(r"/([^/]+\.[a-z]{2,4})$", label)  # a file, without its folder
    return [each for each in short if each != label and len(each) > 1]


class Context:
    """One figure's place in its sentence or row."""

    def __init__(self, figure: Figure, others: list[Figure], names: Names) -> None:
        self.figure, self.names, passage = figure, names, figure.passage
        self.mentions = names.in_text(text := passage.text)
        ends = [] if IN_TURN.search(text) else list(figures.CLAUSE_END.finditer(text))
        edges = [0, *(end.end() for end in ends), len(text) + 1]
        clauses = [range(a, b) for a, b in zip(edges, edges[1:], strict=False)]
        own = next(clause for clause in clauses if figure.start in clause)
        self.values = {value for each in others for value in each.values}  # in its passage
        alike = [each.start for each in others if each.kind == figure.kind]
        self.alike = [start for start in alike if start in own]
        # A clause with no such figure of its own speaks of this one: "In March, ..."
        free = [each for each in clauses if not any(start in each for start in alike)]
        before = [each for each in free if each.start < own.start][::-1]
        self.scopes = [own, *before, *(each for each in free if each.start > own.start)]
        self.row = [label for _, label in passage.labels]
        self.clause = " ".join([text[own.start : own.stop], passage.column, *self.row])
        self.about = " ".join([text[own.start : own.stop], passage.column])
        self.lead = " ".join([self.clause, *(text[each.start : each.stop] for each in before)])
        self.beside = {m.label for each in [*self.row, passage.column] for m in names.in_text(each)}
        self.beside |= {name for each in self.row for name in facts.names_of(each)}

    def named(self, group: set[str]) -> set[str]:
        """The labels of this group that the figure may belong to. None, if the text is silent."""
        if beside := self.beside & group:
            return beside
        for scope in self.scopes:
            if here := [m for m in self.mentions if m.label in group and m.start in scope]:
                return self._share(here) if scope is self.scopes[0] else _if_firm(here)
        return set()

    def _share(self, mentions: list[Mention]) -> set[str]:
        start, text = self.figure.start, self.figure.passage.text
        if len(self.alike) == len(mentions) > 1:
            return {mentions[self.alike.index(start)].label}
        if len(self.alike) > len(mentions):
            latest = [each for each in self.alike if not FORMER.search(text[:each])] or self.alike
            mentions = [m for m in mentions if min(latest, key=lambda s: abs(s - m.end)) == start]
        return _if_firm(mentions)

    def mentions_any(self, labels: frozenset[str]) -> bool:
        return bool(labels & (self.beside | {each.label for each in self.mentions}))


def _if_firm(mentions: list[Mention]) -> set[str]:
    return {each.label for each in mentions} if any(each.is_firm for each in mentions) else set()
