"""Add and remove whole paragraphs, and replace text that spans several."""

from collections import Counter
from difflib import SequenceMatcher

from mini_agent.editing.text import grids, nodes, quotations, runs
from mini_agent.editing.text.files import File
from mini_agent.editing.text.passages import Span, whole
from mini_agent.editing.text.word_changes import rewrite
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, name_of

RANGES = ("bookmark", "commentRange", "perm", "moveFromRange", "moveToRange")
NOT_RUNS = ("del", "moveFrom", "ins", "hyperlink", "sdt", "oMath", "oMathPara", "AlternateContent")
RANGE_ENDS = tuple(kind + end for kind in RANGES for end in ("Start", "End"))


def like(file: File, model: Node, text: str) -> Node:
    paragraph = nodes.make(model, "p")
    paragraph.extend(nodes.look_of(model, "pPr", "endParaRPr"))
    new = runs.new_runs(paragraph, text, runs.usual_look(model))
    runs.append(paragraph, file.pen.inserted(new))
    return paragraph


def add_after(file: File, anchor: Node, new: Node) -> Node:
    """The break that ends a section, a cell or the document stays last."""
    section = anchor.find("{*}pPr/{*}sectPr")
    is_last = section is not None or not _beside(anchor)
    is_new = anchor.find("{*}pPr/{*}rPr/{*}ins") is not None
    anchor.addnext(new)
    if section is not None:
        nodes.child(new, "pPr").append(section)
    file.pen.mark_paragraph(anchor if is_last and not is_new else new, "ins")
    return new


def add(file: File, anchor: Node, text: str) -> None:
    """A paragraph for each line. After the first call, more follow what that added."""
    last = file.added.get(anchor, anchor)
    for line in quotations.lines_of(text):
        marker = quotations.marker(line)
        level = len((marker["hashes"] or "").strip())
        model = _model(file, anchor, level) if file.is_word else anchor
        is_repeated = _is_listed(model) and not (marker["number"] or "0")[-1].isalnum()
        is_repeated |= _is_listed(model) and ("." in (marker["number"] or "") or level > 0)
        words = line[marker.end() if is_repeated else len(marker["hashes"] or "") :]
        last = add_after(file, last, like(file, model, words))
    file.added[anchor] = last


def _model(file: File, anchor: Node, level: int) -> Node:
    """The nearest paragraph that is a heading of this level, or with 0, that is none."""
    before, after = (list(anchor.itersiblings("{*}p", preceding=way)) for way in (True, False))
    for each in [anchor, *before, *after] if level else [anchor, *after, *before]:
        if file.heading_level(each) == level and runs.text_of(each).strip():
            return each
    return anchor


def _is_listed(paragraph: Node) -> bool:
    """Whether the program would put a bullet or number before one that is typed."""
    if quotations.marker(runs.text_of(paragraph))["number"]:
        return False
    style = nodes.attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
    is_numbered = paragraph.find("{*}pPr/{*}numPr") is not None or style.startswith("List")
    return is_numbered or not nodes.is_word(paragraph)


def _beside(paragraph: Node, is_before: bool = False) -> str:
    """The kind of the next block, or of the one before."""
    blocks = paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt", preceding=is_before)
    return next(map(name_of, blocks), "")


def remove(file: File, paragraph: Node) -> None:
    """One that the file cannot do without is emptied: a cell's last, or the end of a section."""
    before, after = _beside(paragraph, is_before=True), _beside(paragraph)
    is_needed = before != "p" and not after or before == after == "tbl"
    is_needed |= bool(nodes.every(paragraph, "sectPr", "footnoteRef", "endnoteRef"))
    check_fields(paragraph)
    if not is_needed and not file.pen.is_tracking:
        return discard(paragraph)
    own = [
        run for run in runs.runs_of(paragraph) if not nodes.every(run, "footnoteRef", "endnoteRef")
    ]
    file.pen.delete(own)
    if not file.pen.is_tracking:
        unseen = (paragraph.findall(f"{{*}}{name}") for name in NOT_RUNS)
        nodes.drop(*(node for found in unseen for node in found))
        nodes.drop(*nodes.every(paragraph, "hlinkClick"))
    if not is_needed:
        previous = next(paragraph.itersiblings("{*}p", preceding=True), None)
        file.pen.mark_paragraph(paragraph if after else previous, "del")
    return None


def check_fields(block: Node) -> None:
    marks = Counter(nodes.attribute(each, "fldCharType") for each in nodes.every(block, "fldChar"))
    if marks["begin"] != marks["end"]:
        raise UserError(
            "This holds one end of a field, such as a table of contents, which removing it "
            'would break. To clear its words, replace them with "".'
        )


def discard(block: Node) -> None:
    """Bookmarks and the ends of other ranges stay, since other places refer to them."""
    for mark in nodes.every(block, *RANGE_ENDS):
        if nodes.above(mark, "Fallback") is None:
            block.addprevious(mark)
    nodes.drop(block)


def replace(file: File, spans: list[Span], new: str) -> None:
    """Each line takes a paragraph's place. What is left over is added or removed."""
    lines = quotations.lines_of(new)
    if not _reaches_end(spans[-1]) and len(lines) > len(spans):
        lines[len(spans) - 1 :] = ["\n".join(lines[len(spans) - 1 :])]
    steps = [("replace", 0, len(spans), 0, len(lines))]
    if all(map(_is_whole, spans)):
        keys = [
            [quotations.folded(text).strip() for text in side]
            for side in ([s.text for s in spans], lines)
        ]
        steps = list(SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes())
    for _, a, b, c, d in reversed(steps):
        paired = min(b - a, d - c)
        model = spans[max(b - 1, 0)].paragraph
        last = model
        for line in lines[c + paired : d]:
            if b:
                last = add_after(file, last, like(file, model, line))
            else:
                model.addprevious(first := like(file, model, line))
                file.pen.mark_paragraph(first, "ins")
        for span in spans[a + paired : b]:
            if _is_whole(span) and not nodes.every(span.paragraph, "drawing", "pict", "object"):
                remove(file, span.paragraph)
            else:
                rewrite(file, span, "")
        for span, line in zip(spans[a:b], lines[c:d], strict=False):
            rewrite(file, span, line)


def _reaches_end(span: Span) -> bool:
    return not runs.text_of(span.paragraph)[span.end :].strip()


def _is_whole(span: Span) -> bool:
    return span.text.strip() == runs.text_of(span.paragraph).strip()


def set_cell(file: File, cell: Node, text: str) -> None:
    own = grids.paragraphs_of(cell)
    if not own:
        raise UserError("A cell of this table has no place for text. Type in it once, and save.")
    if quotations.folded(grids.text_of(cell)) != quotations.folded(text):
        filled = [each for each in own if runs.text_of(each).strip()]
        if len(filled) > 1 or "\n" in text and filled:
            replace(file, [whole(each) for each in filled], text)
        else:
            rewrite(file, whole((filled or own)[0]), text)
