"""One plain step from figures that stand beside a claim: a sum, a difference, a share, a change.

Among enough numbers, some pair gives anything. So the rougher a claim is, the fewer may take part.
"""

import math
from collections.abc import Iterator
from itertools import accumulate, permutations
from typing import NamedTuple

from mini_agent.checking.figures import Figure

REACH = 4  # figures of other sentences that still count as beside it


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
    digits = math.log10(max(high / (high - low), 1))
    known = sorted(known, key=lambda each: abs(each.distance + 0.1))
    own = [each for each in known if each.figure.passage.line == line]
    near = [each for each in known if abs(each.distance) <= REACH and each not in own]
    above = [o for o in known if column and o.figure.passage.column == column and o.distance < 0]
    ranked = own + near if digits > 2 or not own else own
    for a, b in permutations(ranked[: 2 if digits < 2 else 4 if digits < 4 else 8], 2):
        yield from ((kind, value, [a, b], step) for kind, value, step in _between(a, b))
    # A share's part may be in the row that the sentence names, and its whole anywhere in the text.
    named = [each for each in known if (each.figure.passage.label or "\0") in line]
    for part in (each for each in (own + named)[:5] if each.value):
        whole = max(known, key=lambda each: each.value)
        yield "percent", part.value / whole.value, [part, whole], "{} ÷ {}"
    for heading in [] if column else {each.figure.passage.column for each in known} - {None}:
        run = [each for each in known if each.figure.passage.column == heading][::-1]
        yield run[0].kind, sum(each.value for each in run), run, " + ".join(["{}"] * len(run))
    for group in (own, above):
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
    if b.kind == kind:
        yield kind, x + y, "{} + {}"
        yield kind, x - y, "{} − {}"
    if b.kind == kind and y:
        yield "percent", x / y, "{} ÷ {}"
        yield "percent", abs(x / y - 1), "the change between {} and {}"
    if kind == "amount":
        y /= b.figure.factor if b.kind not in ("amount", "percent") else 1
        yield kind, x * y, "{} × {}"
        yield kind, x / y if y else math.inf, "{} ÷ {}"
