"""Where `old` is: in one paragraph, in several that follow each other, or across a table's row."""

import re
from collections.abc import Callable, Hashable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from mini_agent.editing.text import grids, nodes, quotations, runs
from mini_agent.editing.text.files import File, Story
from mini_agent.editing.text.quotations import folded, quoted
from mini_agent.errors import UserError
from mini_agent.readers.package import Node

LISTED = 6  # matches that an error shows


class Span(NamedTuple):
    paragraph: Node
    start: int
    end: int

    @property
    def text(self) -> str:
        return runs.text_of(self.paragraph)[self.start : self.end]


class Match(NamedTuple):
    story: Story
    spans: list[Span]
    old: str  # as it had to be read to match
    new: str  # read in the same way
    cells: list[Node | None] | None = None  # if `old` was written as a row


Texts = list[tuple[Node, str]]


def whole(paragraph: Node) -> Span:
    return Span(paragraph, 0, len(runs.text_of(paragraph)))


def texts_of(story: Story) -> Texts:
    return [(each, text) for each in story.paragraphs() if (text := runs.text_of(each)).strip()]


def find(stories: list[Story], old: str, new: str = "") -> list[Match]:
    """The matches of the most literal reading that has any."""
    if not old:
        raise UserError("`old` is empty. Quote some of the text at the place to change.")
    texts = [(story, texts_of(story)) for story in stories]
    bare = quotations.unmarked(old), quotations.unmarked(new)
    unstyled = quotations.unstyled(old), quotations.unstyled(new)
    readings = [(old, new), bare, (quotations.levelled(bare[0]), quotations.levelled(bare[1]))]
    if unstyled[0] != old:
        readings.insert(1, unstyled)
    for search in (_inside, _in_rows, _across):
        for reading in dict.fromkeys(readings):
            if reading[0] and (found := [m for each in texts for m in search(*each, *reading)]):
                return found
    return []


def _inside(story: Story, texts: Texts, old: str, new: str) -> Iterator[Match]:
    pattern = re.compile(quotations.pattern(old))
    for paragraph, text in (each for each in texts if pattern.search(each[1])):
        for span in quotations.occurrences(text, old, runs.raised_edges(paragraph)):
            yield Match(story, [Span(paragraph, *span)], old, new)


def _in_rows(story: Story, texts: Texts, old: str, new: str) -> Iterator[Match]:
    wanted = [folded(quotations.unmarked(cell)) for cell in quotations.cells_of(old)]
    if quotations.unstyled(old) != old:
        new = quotations.unstyled(new)
    rows = dict.fromkeys(nodes.above(paragraph, "tr") for paragraph, _ in texts if "|" in old)
    for columns in (grids.columns_of(row) for row in rows if row is not None):
        for start in range(len(columns) - len(wanted) + 1):
            cells = columns[start : start + len(wanted)]
            own = [pair for pair in zip(cells, wanted, strict=True) if not _is_carried(pair[0])]
            if any(text for _, text in own) and all(folded(grids.text_of(c)) == t for c, t in own):
                found = (grids.paragraphs_of(cell) for cell, _ in own if cell is not None)
                yield Match(story, [whole(p) for each in found for p in each], old, new, cells)


def _is_carried(cell: Node | None) -> bool:
    return cell is not None and grids.continues(cell)


def _across(story: Story, texts: Texts, old: str, new: str) -> Iterator[Match]:
    """Each line is a paragraph, and may start with a number or hashes that are not in the file."""
    lines = quotations.lines_of(old)
    for start in range(len(texts) - len(lines) + 1 if lines else 0):
        spans, markers = [], set()
        for index, line in enumerate(lines):
            edges = index > 0, index < len(lines) - 1
            if not (found := _line(*texts[start + index], line, *edges)):
                break
            spans.append(found[0])
            markers.add(quotations.shape(found[1]))
        else:
            bare = (_unnumbered(line, markers) for line in quotations.lines_of(new))
            yield Match(story, spans, "", "\n".join(bare))


def _line(
    paragraph: Node, text: str, line: str, must_start: bool, must_end: bool
) -> tuple[Span, str] | None:
    """Where the line is in this paragraph, and the automatic number that had to be left off."""
    marker = quotations.marker(line)
    tries = [(line, "", must_start), (line[len(marker["hashes"] or "") :], "", True)]
    if marker["number"] and _may_be_numbered(paragraph):
        tries.append((line[marker.end() :], marker["number"], True))
    for words, number, is_at_start in tries:
        if not words.strip() or folded(words).strip() not in folded(text):
            continue
        start, end = r"^\s*" if is_at_start else "", r"\s*$" if must_end else ""
        pattern = f"{start}({quotations.pattern(words.strip())}){end}"
        for found in re.finditer(pattern, text):
            if all(quotations.is_edge(text, end) for end in found.span(1)):
                return Span(paragraph, *found.span(1)), number
    return None


def _may_be_numbered(paragraph: Node) -> bool:
    signs = ("{*}pPr/{*}numPr", "{*}pPr/{*}pStyle")
    return not nodes.is_word(paragraph) or any(paragraph.find(s) is not None for s in signs)


def _unnumbered(line: str, shapes: set[str]) -> str:
    marker = quotations.marker(line)
    is_automatic = quotations.shape(marker["number"]) in shapes
    return line[marker.end() if is_automatic else len(marker["hashes"] or "") :].strip()


def only(
    file: File,
    stories: list[Story],
    old: str,
    matches: list[Match],
    key: Callable[[Match], Hashable] = lambda match: match.spans[0],
) -> list[Match]:
    """The one match, then the copies of it that the file keeps. Those of one `key` are one."""
    if not matches:
        raise missing(file, stories, old)
    matches = list({key(match): match for match in matches}.values())
    if old.startswith("#"):
        matches = [m for m in matches if file.heading_level(m.spans[0].paragraph)] or matches
    listed = [match for match in matches if _is_in_contents(match.spans[0].paragraph)]
    proper = [match for match in matches if match not in listed]
    if len(proper) == 1 and file.heading_level(proper[0].spans[0].paragraph):
        return proper + listed
    if len(matches) == 1 or _are_copies(matches):
        return matches
    places = [
        f"{file.place(match.story)}: {_context(match.spans[0])}" for match in matches[:LISTED]
    ]
    narrow = "" if file.is_word else ", or give `slide`"
    raise UserError(
        f"{quoted(old)} matches {len(matches)} times: {'; '.join(places)}. Quote more of the "
        f'text around one (it may span lines or a row\'s cells){narrow}, or use "replace all".'
    )


def _is_in_contents(paragraph: Node) -> bool:
    links = paragraph.iterfind("{*}hyperlink")
    style = nodes.attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    is_linked = any(nodes.attribute(link, "anchor").startswith("_Toc") for link in links)
    return is_linked or bool(re.fullmatch(r"TOC\d", style))


def _are_copies(matches: list[Match]) -> bool:
    """Each section may have the same header, and `parse` shows it once."""
    alike = {(m.story.kind, m.story.slide, runs.text_of(m.spans[0].paragraph)) for m in matches}
    are_apart = len({match.story.part for match in matches}) == len(matches)
    return (
        len(alike) == 1 and are_apart and matches[0].story.kind in ("header", "footer", "diagram")
    )


def _context(span: Span) -> str:
    if (row := nodes.above(span.paragraph, "tr")) is not None and span == whole(span.paragraph):
        return quoted(" | ".join(map(grids.text_of, grids.columns_of(row))))
    return quoted(runs.text_of(span.paragraph)[max(span.start - 30, 0) : span.end + 30], 120)


def missing(file: File, stories: list[Story], old: str) -> UserError:
    """Say what is near: the paragraphs that have most of its pairs of characters."""
    wanted = folded(old).lower()[:200]
    pairs = {wanted[n : n + 2] for n in range(len(wanted) - 1)}
    scored = [
        (sum(pair in text.lower() for pair in pairs) - len(text) / 200, story, text)
        for story in stories
        for _, text in texts_of(story)
    ]
    near = []
    for score, story, text in sorted(scored, key=lambda each: -each[0])[:3]:
        same = SequenceMatcher(None, text.lower(), wanted, autojunk=False).find_longest_match()
        if score > len(pairs) / 4:
            start = max(same.a - same.b - 30, 0)
            near.append(f"{file.place(story)}: {quoted(text[start:], len(wanted) + 60)}")
    advice = f"Nearest: {'; '.join(near)}." if near else "Nothing is near. Quote it from `parse`."
    if any(old in text for _, _, text in scored):
        advice += " Only whole words and numbers match."
    if any(old in (v.text or "") for story in stories for v in nodes.every(story.root, "v")):
        advice += ' It is in a chart\'s data, which `do` "refresh" changes.'
    return UserError(f"{quoted(old)} matches nothing. {advice}")
