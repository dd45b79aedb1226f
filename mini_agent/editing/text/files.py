"""An open Word file or deck: the parts that hold its text, and what must follow a change."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from itertools import count
from typing import NamedTuple

from lxml import etree

from mini_agent.editing.text import nodes
from mini_agent.editing.text.animations import Animations
from mini_agent.editing.text.nodes import attribute, every
from mini_agent.editing.text.revisions import Pen
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, Package, links_in, name_of

MARGINS = ("header", "footer", "footnotes", "endnotes")
ATTACHED = {"notesSlide": "notes", "chart": "chart"}
ATTACHED |= {"diagramData": "diagram", "diagramDrawing": "diagram"}  # SmartArt is stored twice
COMMENTS = {"comments": "comments"}
NOTES = ("footnote", "endnote", "comment")


class Story(NamedTuple):
    """A part with text in it."""

    part: str
    root: Node
    kind: str  # "body", "header", "slide", "notes", "chart" and so on
    slide: str = ""  # the part of the slide that it belongs to

    def paragraphs(self) -> Iterator[Node]:
        for paragraph in self.root.iter("{*}p"):
            row = nodes.above(paragraph, "tr")
            is_deleted = row is not None and row.find("{*}trPr/{*}del") is not None
            if not is_deleted and nodes.above(paragraph, *nodes.UNSEEN) is None:
                yield paragraph


class File:
    def __init__(self, data: bytes, track: bool = False) -> None:
        self.package = package = Package(data)
        (self.part,) = package.links("", "/officeDocument").values()
        self.root = package.tree(self.part)
        self.is_word = nodes.is_word(self.root)
        kinds = (link.get("Type", "") for link in package.tree("_rels/.rels"))
        main = next(kind for kind in kinds if kind.endswith("/officeDocument"))
        self.relations = main.removesuffix("/officeDocument")  # the Strict format has its own
        # A slide keeps the number that the model saw, whatever earlier edits add or remove.
        self.numbers = {part: number for number, part in enumerate(self.slides(), 1)}
        self.added: dict[Node, Node] = {}  # the last thing that was added after each
        self._relationships: dict[tuple[str, str], Node] = {}  # by part and id
        self.warnings: list[str] = []
        roots = [story.root for story in self.stories()] if self.is_word else []
        self.pen = Pen(track, _unused_ids(roots + package.linked(self.part, "/comments")))
        self._cited, self._commented = self._citations(), self._with_words()
        # Parts, and each one's relationships, that go if nothing uses them in the end.
        self.parts = package.reached()
        self.used = {s.part: package.used_by(s.part) for s in self.stories() + self.comments()}
        self._animations = [Animations(package.tree(slide)) for slide in self.numbers]
        self._boxes = {box: etree.tostring(box) for root in roots for box in every(root, "Choice")}

    def slides(self) -> dict[str, Node]:
        """Each slide's part, with its entry in the deck's list."""
        linked = self.package.links(self.part, "/slide")
        entries = self.root.iterfind("{*}sldIdLst/{*}sldId")
        return {linked[key]: entry for entry in entries for key in links_in(entry)}

    def stories(self, slide: int | None = None) -> list[Story]:
        if self.is_word:
            found = [Story(self.part, self.root, "body")]
            found += self._attached(found[0], {kind: kind for kind in MARGINS})
        else:
            found = [Story(part, self.package.tree(part), "slide", part) for part in self.slides()]
        if slide and not self.is_word:
            found = [story for story in found if self.numbers.get(story.slide) == slide]
            if not found:
                raise UserError(f"There is no slide {slide}. The deck has {len(self.slides())}.")
        return [each for story in found for each in (story, *self._attached(story, ATTACHED))]

    def comments(self, slide: int | None = None) -> list[Story]:
        owners = (story for story in self.stories(slide) if story.kind in ("body", "slide"))
        return [each for owner in owners for each in self._attached(owner, COMMENTS)]

    def _attached(self, owner: Story, kinds: dict[str, str]) -> Iterator[Story]:
        for link, kind in kinds.items():
            for part in dict.fromkeys(self.package.links(owner.part, f"/{link}").values()):
                yield Story(part, self.package.tree(part), kind, owner.slide)

    def relationship(self, part: str, key: str) -> Node | None:
        if (part, key) not in self._relationships:
            listed = self.package.relationships(part)
            self._relationships |= {(part, link.get("Id")): link for link in listed}
        return self._relationships.get((part, key))

    def place(self, story: Story) -> str:
        if not story.slide:
            return f"the {story.kind}"
        number = self.numbers.get(story.slide)
        slide = f"slide {number}" if number else "a new slide"
        return slide if story.kind == "slide" else f"the {story.kind} of {slide}"

    def heading_level(self, paragraph: Node) -> int:
        """From 1, or 0 for other text. A slide's title is its only heading."""
        if (shape := nodes.above(paragraph, "sp")) is not None and not self.is_word:
            return int(attribute(shape.find(".//{*}ph"), "type") in ("title", "ctrTitle"))
        return self._headings.get(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"), 0)

    @cached_property
    def _headings(self) -> dict[str, int]:
        levels = {}
        for styles in self.package.linked(self.part, "/styles"):
            for style in styles.iterfind("{*}style"):
                name = attribute(style.find("{*}name"), "val").lower()
                if found := re.fullmatch(r"title|heading (\d)", name):
                    levels[attribute(style, "styleId")] = int(found[1] or 1)
        return levels

    def _citations(self) -> set[tuple[str, str]]:
        roots = [story.root for story in self.stories()] if self.is_word else []
        marks = ((kind, every(root, f"{kind}Reference")) for kind in NOTES for root in roots)
        return {(kind, attribute(mark, "id")) for kind, found in marks for mark in found}

    def _with_words(self) -> set[str]:
        """The comments that are on some text, even if that is struck out."""
        found: set[str] = set()
        for story in self.stories() if self.package.links(self.part, "/comments") else []:
            around = set()
            for node in every(story.root, "commentRangeStart", "commentRangeEnd", "t", "delText"):
                if name_of(node) == "commentRangeStart":
                    around.add(attribute(node, "id"))
                elif name_of(node) == "commentRangeEnd":
                    around.discard(attribute(node, "id"))
                elif (node.text or "").strip():
                    found |= around
        return found

    def _drop_notes(self) -> None:
        """A note goes with the text that cited it, and may itself have had a comment."""
        gone = self._cited - self._citations()
        gone |= {("comment", key) for key in self._commented - self._with_words()}
        self._cited -= gone
        self._commented -= {key for kind, key in gone if kind == "comment"}
        for kind, key in gone:
            holders = self.package.linked(self.part, f"/{kind}s")
            for root in holders + [story.root for story in self.stories()]:
                found = every(
                    root, kind, f"{kind}RangeStart", f"{kind}RangeEnd", f"{kind}Reference"
                )
                nodes.drop(*(node for node in found if attribute(node, "id") == key))
        if gone:
            self._drop_notes()

    def saved(self) -> bytes:
        """With nothing in it that only what was removed had used."""
        package = self.package
        for box, before in self._boxes.items():
            if etree.tostring(box) != before:
                _mirror(box)
        self._drop_notes()
        for animations in self._animations:
            animations.mend()
        for part in filter(package.has, self.used):
            package.unlink(part, self.used[part] - package.used_by(part))
        if not self.pen.is_tracking:
            _forget_previews(package)
        package.delete(self.parts - package.reached())
        return package.saved()


def _forget_previews(package: Package) -> None:
    """The picture of the first page and the list of titles. Office makes them anew."""
    package.drop("", "/thumbnail")
    for root in package.linked("", "/extended-properties"):
        if any(title.text for title in root.iterfind("{*}TitlesOfParts//{*}lpstr")):
            nodes.drop(*every(root, "TitlesOfParts", "HeadingPairs"))


def _mirror(choice: Node) -> None:
    """Word stores a text box twice, the second time for older programs."""
    for fallback in choice.itersiblings("{*}Fallback"):
        boxes = (nodes.nearest(each, "txbxContent") for each in (choice, fallback))
        for box, copy in list(zip(*boxes, strict=False)):
            copy[:] = [deepcopy(each) for each in box]


def _unused_ids(roots: list[Node]) -> Iterator[int]:
    """Revisions, comments and bookmarks share one series."""
    keys = (node.get(nodes.tag_like(root, "id")) for root in roots for node in root.iter("{*}*"))
    taken = set(keys)
    yield from (number for number in count(1) if str(number) not in taken)
