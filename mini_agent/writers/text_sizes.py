"""How much room text takes on a slide. All lengths are in points.

PowerPoint does not refit text when it opens a file, so we estimate what fits.
"""

from typing import NamedTuple

from mini_agent.errors import UserError
from mini_agent.writers import table

CHARACTER, LINE = 0.55, 1.35  # as parts of the font size; on the generous side
SIDES, ENDS = 15, 8  # the usual margins inside a box or a cell
SIZES = (54, 48, 44, 40, 36, 32, 28, 24, 22, 20, 18, 16, 14, 12, 10)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Type(NamedTuple):
    """How a box sets its text."""

    size: float
    sides: float = SIDES  # with a bullet's indent
    ends: float = ENDS
    stretch: float = 1  # more for bold and capitals
    leading: float = 1
    gap: float = 0  # between paragraphs

    def sizes(self, least: float) -> list[float]:
        """Its own size, then the smaller ones to try."""
        return [self.size, *(size for size in SIZES if least <= size < self.size)]

    def lines(self, text: str, width: float, size: float) -> int:
        stretch = self.stretch if table.width(text) < 1.5 * len(text) else 1  # Chinese is square
        characters = round((width - self.sides) / (size * CHARACTER * stretch), 3)  # 7.9999 is 8
        return table.count_lines(text, max(characters, 1))

    def height(self, text: str, width: float, size: float) -> float:
        return self.lines(text, width, size) * size * LINE * self.leading + self.gap

    def fit(self, text: str, box: Box, least: float) -> float | None:
        """The largest size that fits. A box is trusted to hold one line at its own size."""
        room = max(box.height - self.ends, self.height("", box.width, self.size))
        return next((n for n in self.sizes(least) if self.height(text, box.width, n) <= room), None)


def paginate(heights: list[float], first_room: float, room: float) -> list[list[int]]:
    """The positions of the items that go on each slide."""
    pages: list[list[int]] = [[]]
    left = first_room
    for index, height in enumerate(heights):
        if height > room:
            raise UserError(f"Bullet or row {index + 1} is too long for a slide. Split it.")
        if height > left:
            pages.append([])
            left = room
        pages[-1].append(index)
        left -= height
    return pages
