"""Positioned words and ruling lines -> Markdown. Shared by the PDF reader and OCR.

Words become phrases, phrases become lines, and lines become columns, tables and paragraphs.
These steps only arrange words: a wrong guess can misplace a word, but never drops it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mini_agent.readers import plots, seams
from mini_agent.readers.boxes import (
    PARAGRAPH_GAP,
    SNAP,
    Box,
    Line,
    contains,
    group_lines,
    is_prose,
    join_phrases,
    mend_hyphens,
    merge,
    stretched_spaces,
    union,
    unwrap,
)
from mini_agent.readers.columns import cut_at_walls, in_columns
from mini_agent.readers.document import struck
from mini_agent.readers.grids import (
    MAX_RULES,
    Guides,
    find_grids,
    render_table,
    ruled_rows,
    table_length,
    unruled_rows,
)

# Distances in ems, that is, in heights of the text beside them.
HEADING = 1.15  # the height of a line that is larger than the next
RAGGED = 4  # how far short of the margin a wrapped line may end

LIST_ITEM = re.compile(r"[•●○◦▪■□☐☑☒✓✗·\ue000-\uf8ff]|[-–*] |\(?\w{1,2}[.)] ")


def to_markdown(
    words: list[Box], rules: list[Box], guides: Guides | None = None, charts: Sequence[Box] = ()
) -> str:
    """The text of one page in reading order, from its words in the order they were drawn."""
    rules = rules if len(rules) <= MAX_RULES else []
    tables, words, guides = [], _with_strikes(words, rules), guides or Guides()
    for grid in find_grids(rules):
        frame = union(grid)
        inside = [word for word in words if contains(frame, word)]
        rows = ruled_rows(inside, grid)
        if plots.without_labels([list(row.values()) for row in rows], charts):
            tables.append(frame._replace(text=render_table(rows, guides)))
            words = [word for word in words if not contains(frame, word)]
    stretched = stretched_spaces(words)
    pieces = [piece for line in group_lines(words) for piece in cut_at_walls(line, rules)]
    apart = seams.cell_starts(pieces, guides.seams)
    phrases = [phrase for piece in pieces for phrase in join_phrases(piece, stretched, apart)]
    columns = in_columns(phrases + tables, rules)
    blocks = (block for column in columns for block in _blocks(column, guides, charts))
    return mend_hyphens("\n\n".join(blocks)).replace("~~ ~~", " ")


def _with_strikes(words: list[Box], rules: list[Box]) -> list[Box]:
    """A strike is a line through the middle of words, which begins and ends with them."""
    marked: set[Box] = set()
    for rule in rules:
        if rule.height < SNAP < rule.right - rule.left:
            cut = [w for w in words if w.top + w.height / 4 < rule.y < w.bottom - w.height / 3]
            if cut := [word for word in cut if rule.left < word.x < rule.right]:
                span = union(cut)
                if max(abs(span.left - rule.left), abs(span.right - rule.right)) < span.height / 2:
                    marked.update(cut)
    return [word._replace(text=struck(word.text)) if word in marked else word for word in words]


def _blocks(lines: list[Line], guides: Guides, charts: Sequence[Box]) -> Iterator[str]:
    """The paragraphs and tables of one column."""
    text: list[Box] = []
    while lines:
        length = table_length(lines) or int(guides.is_last_row(lines[0]))
        if length := len(plots.without_labels(lines[:length], charts)):
            yield from _paragraphs(text)
            yield render_table(unruled_rows(lines[:length]), guides)
            text = []
        else:
            text.append(merge(lines[0]))
        lines = lines[length or 1 :]
    yield from _paragraphs(text)


def _paragraphs(lines: list[Box]) -> Iterator[str]:
    if not lines:
        return
    margin = max(line.right for line in lines)
    text = lines[0].text
    for above, line in pairwise(lines):
        em = min(above.height, line.height)
        is_full = above.right > margin - RAGGED * em or line.text[0].islower()
        if above.is_table or line.is_table or line.top - above.bottom > PARAGRAPH_GAP * em:
            yield text
            text = line.text
        elif is_full and is_prose(above) and not _starts_afresh(above, line):
            text = unwrap(text, line.text)
        else:
            text += "\n" + line.text
    yield text


def _starts_afresh(above: Box, line: Box) -> bool:
    is_heading = above.height > HEADING * line.height
    # After a number, the wrap is kept: this may be a table row whose columns went unseen.
    is_row = above.text[-1].isdigit()
    return bool(LIST_ITEM.match(line.text)) or (
        (is_heading or is_row) and not line.text[0].islower()
    )
