"""Where two long sequences differ. difflib alone takes minutes on a book, so it gets only gaps."""

import bisect
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

MAX_WORK = 1_000_000  # the product of two lengths that difflib is given
Items = Sequence[Hashable]


class Change(NamedTuple):
    old: range
    new: range


def changes(old: Items, new: Items, run: int) -> Iterator[Change]:
    """`run` items that are alike show that the two are in step."""
    i = j = 0
    for next_i, next_j in [*_anchors(old, new, run), (len(old), len(new))]:
        if old[i:next_i] != new[j:next_j]:
            for a, b in _between(old[i:next_i], new[j:next_j], run):
                yield Change(range(i + a.start, i + a.stop), range(j + b.start, j + b.stop))
        i, j = next_i, next_j


def _anchors(old: Items, new: Items, run: int) -> list[tuple[int, int]]:
    """Runs that each side has exactly once: the longest chain of them that is in order in both."""
    places = _unique(new, run)
    pairs = [(i, places[key]) for key, i in _unique(old, run).items() if key in places]
    ends: list[int] = []  # the least end of a chain of each length
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect.bisect_left(ends, j))
        ends[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _unique(items: Items, run: int) -> dict[Hashable, int]:
    keys = list(zip(*(items[n:] for n in range(run)), strict=False))
    counts = Counter(keys)
    return {key: place for place, key in enumerate(keys) if counts[key] == 1}


def _between(old: Items, new: Items, run: int) -> Iterator[Change]:
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        is_short = (len(old) - i) * (len(new) - j) <= MAX_WORK / 25
        end_i, end_j = (len(old), len(new)) if is_short else _in_step(old, new, i, j, run)
        is_long = (end_i - i) * (end_j - j) > MAX_WORK
        if is_long and run > 1:  # the changes are so dense that only shorter runs are left
            for x, y in changes(old[i:end_i], new[j:end_j], run // 2):
                yield Change(range(i + x.start, i + x.stop), range(j + y.start, j + y.stop))
        elif is_long:
            yield Change(range(i, end_i), range(j, end_j))
        else:
            matcher = SequenceMatcher(None, old[i:end_i], new[j:end_j], autojunk=False)
            for tag, a, b, c, d in matcher.get_opcodes():
                if tag != "equal":
                    yield Change(range(i + a, i + b), range(j + c, j + d))
        i, j = end_i, end_j


def _in_step(old: Items, new: Items, i: int, j: int, run: int) -> tuple[int, int]:
    """The nearest places from which they agree again."""
    in_old: dict[Hashable, int] = {}
    in_new: dict[Hashable, int] = {}
    for step in range(max(len(old) - i, len(new) - j)):
        a, b = tuple(old[i + step : i + step + run]), tuple(new[j + step : j + step + run])
        in_old.setdefault(a, i + step)
        in_new.setdefault(b, j + step)
        if a and a in in_new:
            return i + step, in_new[a]
        if b and b in in_old:
            return in_old[b], j + step
    return len(old), len(new)


def marked(old: str, new: str) -> str:
    return (f"[-{_short(old)}-]" if old else "") + (f"{{+{_short(new)}+}}" if new else "")


def _short(text: str, most: int = 1_200) -> str:
    if len(text := " ".join(text.split())) <= most:
        return text
    cut = f" [Cut: {len(text) - most:,} characters.] "
    return text[: most // 2] + cut + text[-most // 2 :]
