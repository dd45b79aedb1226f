"""Change the words of one paragraph, and only those that differ."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, product, takewhile
from typing import NamedTuple

from lxml import etree

from mini_agent.editing.text import links, nodes, runs
from mini_agent.editing.text.files import File
from mini_agent.editing.text.passages import Span, whole
from mini_agent.editing.text.quotations import INVISIBLE, folded, occurrences, quoted
from mini_agent.editing.text.runs import Piece
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, name_of

CHINESE = "\u2e80-\u9fff"  # which has no spaces, so that each character counts as a word
WORD = re.compile(rf"\d+(?:[.,]\d+)*|(?:[^\W\d{CHINESE}]|[{INVISIBLE}])+|\s+|.")
UNBOUND = "A content control was tied to a property. It now has the new text, and is untied."


class Change(NamedTuple):
    start: int
    end: int
    text: str


def rewrite(file: File, span: Span, new: str, is_exact: bool = False) -> None:
    """Unless `is_exact`, a curly quote or a non-breaking space is not traded for a plain one."""
    changes = [
        _trimmed(span.paragraph, change)
        for stretch, text in _around_links(span, new)
        for change in _changes(stretch, text, is_exact)
    ]
    _check_links(span.paragraph, changes)
    for change in reversed(_joined(span.paragraph, changes)):
        splice(file, Span(span.paragraph, change.start, change.end), change.text)


def _around_links(span: Span, new: str) -> Iterator[tuple[Span, str]]:
    """Both texts, cut at each link whose words can be told in the new one."""
    paragraph, start, end = span
    for label in links.labels(paragraph):
        if label.start < start or end < label.end or not label.text.strip():
            continue
        found = occurrences(new, label.text)
        earlier = len(occurrences(Span(paragraph, start, label.start).text, label.text))
        if not found and links.ADDRESS.fullmatch(label.text):
            found = [m.span() for m in links.ADDRESS.finditer(new) if m[0] not in span.text]
        if found:
            first, last = found[min(earlier, len(found) - 1)]
            yield Span(paragraph, start, label.start), new[:first]
            yield Span(paragraph, label.start, label.end), new[first:last]
            start, new = label.end, new[last:]
    yield Span(paragraph, start, end), new


def _check_links(paragraph: Node, changes: list[Change]) -> None:
    """If a link's words change with those around them, nothing says which new ones are its."""
    text, blocks = runs.text_of(paragraph), changes[:1]
    for change in changes[1:]:
        if re.search(r"\w", text[blocks[-1].end : change.start]):
            blocks.append(change)
        else:
            blocks[-1] = Change(blocks[-1].start, change.end, blocks[-1].text + change.text)
    for label, (start, end, new) in product(links.labels(paragraph), blocks):
        is_covered = not re.search(r"\w", text[label.start : start] + text[end : label.end])
        is_wider = re.search(r"\w", text[start : label.start] + text[label.end : end])
        is_kept = not any(c.start < label.end and label.start < c.end for c in changes)
        is_address = links.ADDRESS.fullmatch(label.text) and links.ADDRESS.search(new)
        if is_covered and is_wider and new.strip() and not is_kept and not is_address:
            raise UserError(
                f"{quoted(label.text)} is a link, and nothing says which of the new words are. "
                "Replace the link's words in an edit of their own, then the text around them."
            )


def _changes(span: Span, new: str, is_exact: bool) -> list[Change]:
    before, after = WORD.findall(span.text), WORD.findall(new)
    starts = list(accumulate(map(len, before), initial=span.start))
    keys = [[word if is_exact else folded(word) for word in side] for side in (before, after)]
    steps = SequenceMatcher(None, keys[0], keys[1], autojunk=len(after) > 2000).get_opcodes()
    return [
        Change(starts[a], starts[b], "".join(after[c:d]))
        for step, a, b, c, d in steps
        if step != "equal"
    ]


def _trimmed(paragraph: Node, change: Change) -> Change:
    """A word may have two looks, as "m2" with a raised 2. The part that stays keeps its own."""
    (start, end, new), text = change, runs.text_of(paragraph)
    edges = [b.start for a, b in pairwise(runs.pieces_of(paragraph)) if _look(a) != _look(b)]
    for edge in edges:
        if start < edge < end and new.startswith(text[start:edge]):
            start, new = edge, new[edge - start :]
    for edge in reversed(edges):
        if start < edge < end and new.endswith(text[edge:end]):
            end, new = edge, new[: edge - end]
    return Change(start, end, new)


def _joined(paragraph: Node, changes: list[Change]) -> list[Change]:
    """Changes with only a space between them read better as one, if the formatting is the same."""
    text, pieces = runs.text_of(paragraph), runs.pieces_of(paragraph)
    joined = changes[:1]
    for change in changes[1:]:
        last = joined[-1]
        gap = text[last.end : change.start]
        looks = {_look(p) for p in pieces if p.start < change.end and last.start < p.end}
        if gap.isspace() and len(looks) == 1:
            joined[-1] = Change(last.start, change.end, last.text + gap + change.text)
        else:
            joined.append(change)
    return joined


def _link(piece: Piece) -> tuple[bool, Node]:
    return piece.is_linked, piece.link


def _look(piece: Piece) -> tuple[bool | bytes, ...]:
    return piece.is_linked, *map(etree.tostring, piece.run.iterfind("{*}rPr"))


def splice(file: File, span: Span, text: str) -> None:
    """The new text looks like the start of the old, or like what it is added to."""
    paragraph, start, end = span
    if start == end:
        return _insert(file, paragraph, start, text)
    touched = [p for p in runs.pieces_of(paragraph) if p.start < end and start < p.end]
    for piece in touched:
        _release(file, piece.run)
    first = touched[0]
    if not text:
        file.pen.delete(_note_marks(span))
    if len(touched) == 1 and _set_in_place(file, first, start, end, text):
        return None
    gone = runs.isolated(paragraph, start, end)
    *_, last = takewhile(lambda piece: _link(piece) == _link(first), gone)
    if new := runs.new_runs(paragraph, text, nodes.look_of(gone[0].run, "rPr")):
        file.pen.insert(new, last.run)
    return file.pen.delete([piece.run for piece in gone])


def _note_marks(span: Span) -> list[Node]:
    """Those inside the text, and the one that follows it if it ends a sentence."""
    is_sentence = re.search(r"\w.*[.!?。！？]\W*$", span.text) or span == whole(span.paragraph)
    ends = {piece.node: piece.end for piece in runs.pieces_of(span.paragraph)}
    marks, at = [], 0
    for node in [node for run in runs.runs_of(span.paragraph) for node in run]:
        at = ends.get(node, at)
        is_within = span.start < at < span.end or at == span.end and is_sentence
        if is_within and name_of(node) in ("footnoteReference", "endnoteReference"):
            marks.append(runs.isolate(node))
    return marks


def _insert(file: File, paragraph: Node, at: int, text: str) -> None:
    """Text that is added at the edge of a link or field stays outside it."""
    pieces = runs.pieces_of(paragraph)
    sides = [piece for piece in pieces if piece.start <= at <= piece.end]
    if not sides or at == pieces[-1].end and sides[0].is_linked:
        new = runs.new_runs(paragraph, text, runs.usual_look(paragraph))
        return runs.append(paragraph, file.pen.inserted(new))
    if at == 0 and sides[0].is_linked:
        new = runs.new_runs(paragraph, text, runs.usual_look(paragraph))
        first = len(paragraph.findall("{*}pPr"))
        paragraph[first:first] = file.pen.inserted(new)
        return None
    host = min(sides, key=lambda piece: piece.is_linked)
    _release(file, host.run)
    if not _set_in_place(file, host, at, at, text):
        is_after = host.start < at
        bounds = (host.start, at) if is_after else (at, host.end)
        (beside,) = runs.isolated(paragraph, *bounds)
        new = runs.new_runs(paragraph, text, nodes.look_of(beside.run, "rPr"))
        file.pen.insert(new, beside.run, is_after)
    return None


def _set_in_place(file: File, piece: Piece, start: int, end: int, text: str) -> bool:
    result = piece.text[: start - piece.start] + text + piece.text[end - piece.start :]
    is_plain = name_of(piece.node) == "t" and not re.search("[\n\t]", text)
    if file.pen.is_tracking or not is_plain or not result:
        return False
    runs.set_text(piece.node, result)
    return True


def _release(file: File, run: Node) -> None:
    """Undo what would make Office put the old text back, or show the new text as a prompt."""
    if name_of(run) == "fld":
        run.tag = nodes.tag_like(run, "r")
        run.attrib.clear()
        nodes.drop(*run.findall("{*}pPr"))
    if (control := nodes.above(run, "sdt")) is None:
        return
    if bindings := control.findall("{*}sdtPr/{*}dataBinding"):
        file.warnings.append(UNBOUND)
    if prompts := control.findall("{*}sdtPr/{*}showingPlcHdr"):
        nodes.drop(*control.findall("{*}sdtContent//{*}rStyle"))
    nodes.drop(*bindings, *prompts)
