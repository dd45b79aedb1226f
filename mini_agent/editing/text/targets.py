"""Which table or chart is to be refreshed."""

from mini_agent.editing.text import grids, nodes, passages, runs
from mini_agent.editing.text.files import File, Story
from mini_agent.editing.text.quotations import folded, quoted
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, links_in
from mini_agent.readers.sheets import some

Target = tuple[Story, Node]


def only(file: File, stories: list[Story], old: str) -> Target:
    """The one that holds `old`, or failing that, the one that is on its slide or follows it."""
    everything = [(story, node) for story in stories for node in _targets(story)]
    if not everything:
        raise UserError("There is no table or chart here that can be refreshed.")
    found = everything
    if old:
        matches = passages.find(stories, old)
        inside = [nodes.above(m.spans[0].paragraph, "tbl", "chartSpace") for m in matches]
        found = [(story, node) for story, node in everything if node in inside or _has(node, old)]
        beside = [each for each in everything if any(_is_by(file, m, each) for m in matches)]
        found = found or beside
    if len(found) == 1:
        return found[0]
    listed = some([_described(file, *each) for each in found or everything])
    raise UserError(
        f"{quoted(old)} finds {len(found)} tables or charts. Quote a header, title or series "
        f"that only one has{'' if file.is_word else ', or give `slide`'}: {listed}."
    )


def _targets(story: Story) -> list[Node]:
    if story.kind == "chart":
        return [story.root]
    tables = nodes.every(story.root, "tbl")
    return [t for t in tables if grids.rows_of(t) and nodes.above(t, *nodes.UNSEEN) is None]


def _names(chart: Node) -> list[str]:
    """Of its series and categories."""
    values = (v for each in nodes.every(chart, "tx", "cat") for v in nodes.every(each, "v"))
    return list(dict.fromkeys(value.text or "" for value in values))


def _has(node: Node, old: str) -> bool:
    wanted = folded(old.removeprefix("Chart: ")).strip("| ").removeprefix("Category | ")
    return set(wanted.split(" | ")) <= {folded(name).strip() for name in _names(node)}


def _is_by(file: File, match: passages.Match, target: Target) -> bool:
    """In Word, a heading or caption stands for what comes next, or just before."""
    story, node = target
    if not file.is_word:
        return story.slide == match.story.slide
    paragraph = match.spans[0].paragraph
    charts = file.package.links(match.story.part, "/chart")
    for block in (paragraph, paragraph.getnext(), paragraph.getprevious()):
        if block is not None and (held := nodes.every(block, "tbl", "chart")):
            return held[0] is node or story.part in map(charts.get, links_in(held[0]))
    return False


def _described(file: File, story: Story, node: Node) -> str:
    if story.kind == "chart":
        words = [*filter(None, map(runs.text_of, story.paragraphs())), *_names(node)]
        return f"{file.place(story)} ({quoted(', '.join(words))})"
    header = " | ".join(map(grids.text_of, grids.cells_of(grids.rows_of(node)[0])))
    return f"a table in {file.place(story)} ({quoted(header)})"
