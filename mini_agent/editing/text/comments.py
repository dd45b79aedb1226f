"""A comment in the margin of a Word file."""

from lxml import etree

from mini_agent.editing.text import nodes, runs
from mini_agent.editing.text.files import File
from mini_agent.editing.text.passages import Match
from mini_agent.errors import UserError
from mini_agent.readers.package import Node


def add(file: File, match: Match, text: str) -> None:
    """It covers the match, so it goes on before the match is changed."""
    first = match.spans[0]
    is_boxed = nodes.above(first.paragraph, "txbxContent") is not None
    is_boxed |= match.story.kind == "body" and not nodes.is_word(first.paragraph)
    if is_boxed or match.story.kind not in ("body", "footnotes", "endnotes"):
        place = "a text box or a shape" if is_boxed else file.place(match.story)
        raise UserError(f"Word allows no comment in {place}. Put it on words in the body.")
    empty = f'<w:comments xmlns:w="{etree.QName(file.root).namespace}"/>'
    kind, name = f"{file.relations}/comments", "word/comments.xml"
    comments = file.package.ensure(file.part, kind, name, empty, "wordprocessingml.comments")
    comments.append(comment := file.pen.signed(comments, "comment"))
    for line in text.split("\n"):
        comment.append(paragraph := nodes.make(comment, "p"))
        paragraph.extend(runs.new_runs(paragraph, line, []))
    key = nodes.attribute(comment, "id")
    start, end, mark = (
        nodes.make(comment, f"comment{name}", id=key)
        for name in ("RangeStart", "RangeEnd", "Reference")
    )
    (run := nodes.make(comment, "r")).append(mark)
    pieces = [piece for span in match.spans for piece in runs.isolated(*span)]
    _outermost(pieces[0].run).addprevious(start)
    _outermost(pieces[-1].run).addnext(end)
    end.addnext(run)


def _outermost(run: Node) -> Node:
    """Inside a tracked insertion the comment would go if that were rejected."""
    while run.getparent() is not nodes.above(run, "p"):
        run = run.getparent()
    return run
