"""One plain step from figures that stand beside a claim: a sum, a difference, a share, a change.

Among enough numbers, some pair gives anything. So the rougher a claim is, the fewer may take part.
"""

import math
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, permutations
from typing import NamedTuple

from mini_agent.checking.figures import Figure

REACH = 4  # figures of other sentences that still count as beside it
DIGITS = (0, 2, 4, 5)  # of a claim: from each on, twice as many figures may take part


class Operand(NamedTuple):
    figure: Figure
    value: float  # as its source has it
    distance: int  # in figures; negative before the claim

    @property
    def kind(self) -> str:
        return self.figure.kind or "amount"


def steps(claim: Figure, known: list[Operand]) -> Iterator[tuple[str, float, list[Operand], str]]:
    """Each result's kind and value, its operands, and the step with a {} for each."""
    (low, high), line, column = claim.span, claim.passage.line, claim.passage.column
    size = max(high, 50) if claim.kind == "percent" else high  # 3.5% is as hard to hit as 48.5%
    digits = math.log10(max(size / (high - low), 1))
    known = sorted(known, key=lambda each: abs(each.distance + 0.1))
    own = [each for each in known if each.figure.passage.line == line]
    near = [o for o in known if o not in own and (abs(o.distance) <= REACH or digits > 5)]
    above = [o for o in known if column and o.figure.passage.column == column and o.distance < 0]
    before, after = ([o for o in known if o.distance * side > 0] for side in (-1, 1))
    nearest = (own + near if digits > 2 or not own else own)[: 2 ** bisect(DIGITS, digits)]
    leading = [each for each in before[:2] if each.distance > -3]  # results follow their parts
    for a, b in [*permutations(nearest, 2), *permutations(leading, 2)]:
        yield from ((kind, value, [a, b], step) for kind, value, step in _between(a, b))
    for rest in (each for each in own[:2] if each.kind == "percent"):
        yield "percent", 1 - rest.value, [rest], "100% − {}"
    # A share's part may be in the row that the sentence names, and its whole anywhere in the text.
    named = [each for each in known if (each.figure.passage.label or "\0") in line]
    for whole in (max(group, key=lambda each: each.value) for group in (own, known) if group):
        for part in (each for each in (own + named)[:5] if 0 < each.value < whole.value):
            yield "percent", part.value / whole.value, [part, whole], "{} ÷ {}"
    for heading in [] if column else {each.figure.passage.column for each in known} - {None}:
        run = [each for each in known if each.figure.passage.column == heading][::-1]
        yield run[0].kind, sum(each.value for each in run), run, " + ".join(["{}"] * len(run))
    for group in (own, above, before, after) if digits > 5 else (own, above):
        group = [each for each in group if each.kind == (claim.kind or "amount")] or group
        for count, total in enumerate(accumulate(each.value for each in group), 1):
            if count > 1 and (digits > 2 or count == len(group)):
                run, step = group[:count][::-1], " + ".join(["{}"] * count)
                yield run[0].kind, total, run, step
                yield run[0].kind, total / count, run, f"({step}) ÷ {count}"


def _between(a: Operand, b: Operand) -> Iterator[tuple[str, float, str]]:
    x, y, kind = a.value, b.value, a.kind
    if b.kind == "percent" != kind:
        yield kind, x * (1 + y), "{} + {}"
        yield kind, x * (1 - y), "{} − {}"
    if b.kind == kind == "percent":
        yield "amount", (x - y) * 100, "{} − {}"  # "down 17 points"
    if b.kind == kind:
        yield kind, x + y, "{} + {}"
        yield kind, x - y, "{} − {}"
    else:  # days are then only counted, as in "45 days instead of 30"
        x, y = (o.value if o.kind in ("amount", "percent") else o.figure.number for o in (a, b))
    if y and (kind == "percent") == (b.kind == "percent"):
        yield "percent", x / y, "{} ÷ {}"
        yield "percent", abs(x / y - 1), "the change between {} and {}"
    if kind not in ("amount", "percent") and not b.figure.kind:
        yield "amount", abs(x - y), "{} − {}"
    if y and kind == "amount":
        yield kind, x * y, "{} × {}"
        yield kind, x / y, "{} ÷ {}"
