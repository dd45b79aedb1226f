"""Replace text where it is seen, and in what goes with it: links, comments and charts' labels."""

from mini_agent.editing.text import chart_data, links, nodes, paragraphs, quotations, tables
from mini_agent.editing.text.files import File, Story
from mini_agent.editing.text.passages import Match
from mini_agent.editing.text.word_changes import rewrite
from mini_agent.readers.package import Node

Value = tuple[Story, Node]  # text that is in no paragraph
DESCRIBED = ("docPr", "cNvPr", "shape", "imagedata", "textpath", "hyperlink", "hlinkClick")
DESCRIPTIONS = ("descr", "title", "alt", "name", "string", "tooltip")


def values(stories: list[Story], old: str, new: str) -> list[Value]:
    """The charts' labels and series names, and the older kind of slide comment, that hold `old`."""
    found = []
    for story in (each for each in stories if each.kind in ("chart", "comments")):
        for node in nodes.every(story.root, "v", "text"):
            is_label = nodes.above(node, "tx", "cat", "datalabelsRange", "cm") is not None
            is_number = nodes.above(node, "numCache", "numLit") is not None
            fits = not is_number or node.text == old and new.isdecimal()
            if is_label and fits and quotations.occurrences(node.text or "", old):
                found.append((story, node))
    return found


def in_values(file: File, found: list[Value], old: str, new: str) -> None:
    for story in dict.fromkeys(story for story, _ in found):
        own = [node for each, node in found if each == story]
        renamed = {node.text: quotations.replaced(node.text, old, new) for node in own}
        for node in own:
            node.text = renamed[node.text]
        if story.kind == "chart":
            chart_data.rename(file, story, renamed)


def in_descriptions(stories: list[Story], old: str, new: str) -> list[Story]:
    """Alt text, shapes' names, links' tips and watermarks. Returns the story of each change."""
    changed = []
    for story in stories:
        for node in nodes.every(story.root, *DESCRIBED):
            for key, text in node.items():
                if key.rpartition("}")[2] in DESCRIPTIONS and quotations.occurrences(text, old):
                    node.set(key, quotations.replaced(text, old, new))
                    changed.append(story)
    return changed


def in_text(file: File, matches: list[Match]) -> dict[tuple[Node, str], str]:
    """Returns the links that must follow their words: by paragraph and address, the new one."""
    touched = {span.paragraph: match.story for match in matches for span in match.spans}
    before = {each: links.shown(file, story, each) for each, story in touched.items()}
    for match in reversed(matches):
        span = match.spans[0]
        if match.cells:
            tables.replace_cells(file, match)
        elif len(match.spans) > 1 or "\n" in match.new.strip() and "\n" not in span.text:
            paragraphs.replace(file, match.spans, match.new)
        else:
            rewrite(file, span, match.new, is_exact=span.text == match.old)
    return {
        (paragraph, address): new
        for paragraph, story in touched.items()
        for address, words in links.shown(file, story, paragraph).items()
        if (new := links.followed(address, before[paragraph].get(address, ""), words)) != address
    }


def in_links(
    file: File, stories: list[Story], moved: dict[tuple[Node, str], str], old: str, new: str
) -> list[str]:
    """Besides those that `moved`, every address that holds `old`, if there is one."""

    def address(paragraph: Node, before: str) -> str:
        if (paragraph, before) in moved or not old:
            return moved.get((paragraph, before), before)
        return links.replaced(before, old, new)

    if not moved and not old:
        return []
    return [note for story in stories for note in links.redirect(file, story, address)]
