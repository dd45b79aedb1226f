"""Where a typed figure came from: something that the model was shown, or one step from that."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from mini_agent.checking import arithmetic, facts, queries
from mini_agent.checking.arithmetic import Operand
from mini_agent.checking.facts import Fact, Shown
from mini_agent.checking.figures import UNSEAL, Figure
from mini_agent.checking.provenance import MADE_FROM, Check
from mini_agent.readers.sheets import some

MAX_MATCHES, VAGUE = 5, 0.05  # "4k" fits many cells of a large sheet, and is traced to none
AROUND = 900  # characters of a source, on each side of a figure, for the meaning check
VALUE = attrgetter("value")


def checks(shown: list[Shown], path: str, asked: list[Shown], claims: list[Figure]) -> list[Check]:
    """`shown` has the latest first, which is the likeliest. `asked` are the text's own queries."""
    every = sorted((fact for each in shown + asked for fact in facts.of(each)), key=VALUE)
    found = [([], "") if each.is_computed else _source(each, every) for each in claims]
    known = {n: each.number * each.factor for n, each in enumerate(claims) if each.is_computed}
    known |= {n: _value(claims[n], best[0]) for n, (best, _) in enumerate(found) if best}
    results = []
    for place, (claim, (best, doubt)) in enumerate(zip(claims, found, strict=True)):
        if claim.is_computed:
            continue
        sentence, where = claim.passage.line.translate(UNSEAL), claim.passage.where
        check = Check(path, claim.text, "unverified", "", sentence, where, doubt=doubt)
        # Some cell is always near a short percentage, so its own sentence may explain it better.
        if not best or _is_short(claim) and claim.text != best[0].text:
            near = [n for n in range(place - 200, place + 20) if n in known and n != place]
            if best:
                near = [n for n in near if claims[n].passage == claim.passage]
                near = [n for n in near if not _is_short(claims[n])]  # or each explains the next
            check = _derived(check, claim, [Operand(claims[n], known[n], n - place) for n in near])
            if check.source and not _is_short(claim):
                known.setdefault(place, claim.number * claim.factor)
        results.append(_with_evidence(check, *best) if best and not check.source else check)
    return list(dict.fromkeys(results))


def _is_short(claim: Figure) -> bool:
    return claim.kind == "percent" and len(f"{claim.number:g}".replace(".", "")) < 3


def _spans(claim: Figure) -> Iterator[tuple[str, float, float]]:
    """The kinds and values of the facts that would be written so."""
    ways = [(claim.kind or "amount", claim.factor), *(("amount", each) for each in claim.scales)]
    if claim.kind not in ("", "amount", "percent"):
        ways += [("amount", 1), ("edge", 1)]
    ways += [("edge", claim.factor)] if claim.is_edge else []
    ways += [("rate", claim.factor)] if claim.kind == "percent" else []
    if not claim.kind and not re.search(rf"{claim.text} ?(?:[x×]\b|倍)", claim.passage.text):
        ways += [("", 1), ("percent", 1)] if claim.passage.column is not None else [("", 1)]
    for kind, factor in ways:
        low, high = (claim.number - 1e-9, claim.number + 1e-9) if kind == "edge" else claim.span
        yield kind, low * factor, high * factor


def _source(claim: Figure, every: list[Fact]) -> tuple[list[Fact], str]:
    """The facts that bear it out, the likeliest first, or else why the nearest will not do."""
    near: list[Fact] = []
    for kind, low, high in _spans(claim):
        between = every[bisect_left(every, low, key=VALUE) : bisect_right(every, high, key=VALUE)]
        near += [fact for fact in between if fact.kind == kind]
    own = set(claim.currency.split())
    fitting = [f for f in near if not (own and f.currency) or own & set(f.currency.split())]
    if not fitting:
        return [], f"the source has that in {near[0].currency.split()[0]}" if near else ""
    words, (low, high) = _words(claim.passage.line), claim.span
    is_rough = high - low > VAGUE * high and not claim.is_edge
    if is_rough and all(fact.text != claim.text for fact in fitting):
        rivals = Counter(text for text, _ in {(f.shown.text, f.value) for f in fitting})
        fitting = [f for f in fitting if rivals[f.shown.text] <= MAX_MATCHES]
    del fitting[100:]
    fitting.sort(key=lambda f: -len(words & _words(f.passage.line)))
    fitting.sort(key=lambda f: (MADE_FROM in f.shown.origin, f.kind != (claim.kind or f.kind)))
    return fitting[:4], "" if fitting else "too rough to tell which cell"


def _words(text: str) -> set[str]:
    """A number may stand in several rows. The one meant shares most words with the sentence."""
    return set(re.findall(r"[a-z]{3,}|[^\0-\x7f]", text.lower()))


def _value(claim: Figure, fact: Fact) -> float:
    """In the claim's own unit, and not rounded."""
    written = claim.number * claim.factor
    return fact.value if abs(fact.value - written) < written / 4 else written


def _derived(check: Check, claim: Figure, operands: list[Operand]) -> Check:
    for kind, value, used, step in arithmetic.steps(claim, operands):
        if any(kind == own and low <= value <= high for own, low, high in _spans(claim)):
            step = step.format(*(each.figure.text for each in used))
            source = f"Worked out from the figures beside it: {step}"
            return check._replace(level="matched", source=source, origin=source, doubt="")
    return check


def _with_evidence(check: Check, fact: Fact, *others: Fact) -> Check:
    passage, shown, names = fact.passage, fact.shown, some(list(fact.shown.names))
    place = f"{names}, {passage.where}".removesuffix(", ")
    made_from = shown.origin.split("\n")[1:] if len(shown.names) == 1 else []
    at = max(shown.text.find(passage.line.rpartition("\n")[2].strip("| ")), 0)
    return check._replace(
        level="matched",
        source=queries.cited(shown.names, shown.sql) if shown.sql else place,
        evidence=passage.line,
        sql=shown.sql,
        found=fact.text,
        names=tuple(shown.names),
        origin=shown.origin if shown.sql else "\n".join([place, *made_from]),
        rivals="\n".join(dict.fromkeys(f.passage.line for f in others if f.passage != passage)),
        context=shown.text[max(at // AROUND - 1, 0) * AROUND :][: AROUND * 3],
    )
