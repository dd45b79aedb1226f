"""Carry out one edit of a Word file or a deck, and say what it did."""

from mini_agent.editing.text import (
    charts,
    comments,
    grids,
    links,
    nodes,
    paragraphs,
    passages,
    quotations,
    replacements,
    slides,
    tables,
    targets,
)
from mini_agent.editing.text.content import Edit, Rows, Text
from mini_agent.editing.text.files import File, Story
from mini_agent.editing.text.passages import Match
from mini_agent.editing.text.quotations import quoted
from mini_agent.errors import UserError
from mini_agent.readers.package import Node
from mini_agent.readers.sheets import some
from mini_agent.writers.content import Cell
from mini_agent.writers.table import clean

UNTRACKABLE = (
    "Word cannot track a change to a chart or a drawing. If the user agrees to an untracked one, "
    "make it in a call of its own, with `track` false."
)
RESTYLED = (
    "Marks in `new` do not change bold or links. Keep those of `old`, and change the words. To "
    "change a link, give only its address as `old`; with words as `new`, the link is removed."
)


class Step:
    def __init__(self, file: File, edit: Edit) -> None:
        self.file, self.edit, self.stories = file, edit, file.stories(edit.slide)
        self.old = clean(edit.old)
        self.new = clean(edit.new or "") if isinstance(edit, Text) else ""
        self.rows: list[list[Cell]] = [
            [float(cell) if isinstance(cell, int) else cell for cell in row]
            for row in (edit._rows if isinstance(edit, Rows) else [])
        ]
        self.only_comments = isinstance(edit, Text) and edit.new is None and bool(edit.comment)
        self.gone: list[tuple[str, str]] = []  # each text that was taken out, and what replaced it

    def run(self) -> str:
        self._check()
        action, _, target = (self.edit.do or "replace").partition(" ")
        handlers = {"paragraph": self._paragraph, "row": self._row, "slide": self._slide}
        note = self._refresh() if action == "refresh" else handlers.get(target, self._replace)()
        if self.edit.comment and not self.only_comments:
            note += " Commented on it."
        return note

    def _check(self) -> None:
        edit, do = self.edit, self.edit.do or ""
        if isinstance(edit, Rows) and len(self.rows) < 2:
            raise UserError(f'"{do}" needs a query that gives at least one row.')
        if edit.slide and self.file.is_word:
            raise UserError("A Word file has no slides. Leave out `slide`.")
        if edit.comment and not self.file.is_word:
            raise UserError("Comments are for Word files. Leave out `comment`, and tell the user.")
        is_removal = do.startswith("remove") or not (self.new or self.rows or self.only_comments)
        if edit.comment and is_removal and not self.file.pen.is_tracking:
            raise UserError("The comment would go with its text. Give `track`, or no `comment`.")
        if do.startswith("add") and not self.new.strip() and not self.rows:
            raise UserError(f'"{do}" needs `new`, the text to add.')
        if do.endswith("slide") and self.file.is_word:
            raise UserError('A Word file has no slides. Use "add paragraph" or "remove paragraph".')

    def _matches(self) -> list[Match]:
        return passages.find(self.stories, self.old, self.new)

    def _only(self, matches: list[Match], within: str = "") -> list[Match]:
        """Several matches in one `within`, such as a row, all mean that row."""

        def key(match: Match) -> object:
            return _holder(match, within) if within else match.spans[0]

        found = passages.only(self.file, self.stories, self.old, matches, key)
        self._comment(found[0])
        if not self.only_comments and not all(map(self._can_change, found)):
            raise UserError(UNTRACKABLE)
        return found

    def _can_change(self, match: Match) -> bool:
        return not self.file.pen.is_tracking or nodes.is_word(match.spans[0].paragraph)

    def _comment(self, match: Match) -> None:
        if self.edit.comment:
            comments.add(self.file, match, clean(self.edit.comment))

    def _replace(self) -> str:
        if self.only_comments:
            return self._comment_only()
        file, old, new = self.file, self.old, self.new
        stories = self.stories + file.comments(self.edit.slide)
        matches, values = self._places(stories)
        if matches and quotations.restyles(old, new) and old not in matches[0].spans[0].text:
            raise UserError(RESTYLED)
        is_in_links = self.edit.do or not matches and not values and links.ADDRESS.fullmatch(old)
        moved = replacements.in_text(file, matches)
        replacements.in_values(file, values, old, new)
        notes = replacements.in_links(file, stories, moved, old if is_in_links else "", new)
        found = [match.story for match in matches] + [story for story, _ in values]
        if self.edit.do and not file.pen.is_tracking:
            found += replacements.in_descriptions(stories, old, new)
        if not found and (not notes or self.edit.comment):
            raise passages.missing(file, stories, old)
        if not found and not self.edit.do and len(set(notes)) > 1:
            raise UserError(f'{quoted(old)} is in several links. Quote one, or use "replace all".')
        self.gone.append((matches[0].old, matches[0].new) if matches else (old, new))
        places = some(list(dict.fromkeys(map(file.place, found)))) or "a link"
        times = f", {len(found)} times" if len(found) > 1 else ""
        said = f"Replaced {quoted(old)} with {quoted(new, 200)} in {places}{times}."
        return " ".join([said, *dict.fromkeys(notes)])

    def _places(self, stories: list[Story]) -> tuple[list[Match], list[replacements.Value]]:
        """One replacement means the text itself, and a comment or a label only failing that."""
        values = replacements.values(stories, self.old, self.new)
        if self.edit.do:
            matches = passages.find(stories, self.old, self.new)
        elif matches := self._matches() or passages.find(stories, self.old, self.new):
            return self._only(matches), []
        elif len({(story.part, node.text) for story, node in values}) > 1:
            raise UserError(
                f"{quoted(self.old)} is in several labels or comments. Quote a whole one, give "
                '`slide`, or use "replace all".'
            )
        possible = list(filter(self._can_change, matches))
        if self.file.pen.is_tracking and not possible and (matches or values):
            raise UserError(UNTRACKABLE)
        if self.edit.comment and values and not possible:
            raise UserError("Word allows no comment in a chart. Put it on words in the body.")
        if possible:
            self._comment(possible[0])
        return possible, [] if self.file.pen.is_tracking else values

    def _comment_only(self) -> str:
        matches = self._matches()
        if self.edit.do and matches:
            for match in matches:
                self._comment(match)
        else:
            matches = self._only(matches)[:1]
        places = some(list(dict.fromkeys(self.file.place(match.story) for match in matches)))
        return f"Commented on {quoted(self.old)} in {places}."

    def _paragraph(self) -> str:
        matches = self._only(self._matches(), "p")
        if matches[0].story.kind == "diagram":
            raise UserError("This is in a SmartArt diagram, where text can only be replaced.")
        first = matches[0]
        place = self.file.place(first.story)
        if self.edit.do == "add paragraph":
            for match in matches if first.story.kind != "body" else [first]:
                paragraphs.add(self.file, match.spans[-1].paragraph, self.new)
            return f"Added {quoted(self.new, 200)} after {quoted(self.old)} in {place}."
        text = " ".join(passages.whole(span.paragraph).text for span in first.spans)
        for match in matches if first.story.kind != "body" else [first]:
            for span in match.spans:
                paragraphs.remove(self.file, span.paragraph)
        self.gone.append((text, ""))
        return f"Removed the paragraph {quoted(text, 200)} from {place}."

    def _row(self) -> str:
        everywhere = self._matches()
        in_tables = [match for match in everywhere if _holder(match, "tr") is not None]
        if everywhere and not in_tables:
            raise UserError(f"{quoted(self.old)} is not in a table. Quote a cell of the row.")
        for match in self._only(in_tables, "tr"):
            row, place = _holder(match, "tr"), self.file.place(match.story)
            text = quoted(" | ".join(map(grids.text_of, grids.cells_of(row))))
            if self.edit.do == "remove row":
                tables.remove_row(self.file, row)
                self.gone.append((match.old, ""))
                note = f"Removed the row {text} from {place}."
            else:
                queried = tables.as_text(nodes.above(row, "tbl"), self.rows[1:])
                tables.add_rows(self.file, row, rows := queried or quotations.rows_of(self.new))
                note = f"Added {len(rows)} row(s) after {text} in {place}: {_sample(rows)}."
        return note

    def _slide(self) -> str:
        is_numbered = self.edit.slide and not self.old
        story = self.stories[0] if is_numbered else self._only(self._matches(), "slide")[0].story
        place = self.file.place(story._replace(kind="slide"))
        if self.edit.do == "remove slide":
            slides.remove(self.file, story.slide)
            return f"Removed {place}."
        slides.add(self.file, story.slide, self.new)
        return f"Added the slide {quoted(quotations.lines_of(self.new)[0])} after {place}."

    def _refresh(self) -> str:
        story, target = targets.only(self.file, self.stories, self.old)
        if self.edit.comment:
            self._only(self._matches(), "tbl")
        if self.file.pen.is_tracking and not nodes.is_word(target):
            raise UserError(UNTRACKABLE)
        if story.kind == "chart":
            shown, what = charts.refresh(self.file, story, self.rows), self.file.place(story)
        else:
            shown = tables.refresh(self.file, target, self.rows)
            what = f"the table in {self.file.place(story)}"
        return f"Refreshed {what}, which now has {len(shown) - 1} row(s): {_sample(shown)}."


def _holder(match: Match, name: str) -> Node:
    paragraph = match.spans[0].paragraph
    if name == "slide":
        return match.story.slide
    return paragraph if name == "p" else nodes.above(paragraph, name)


def _sample(rows: list[list[str]]) -> str:
    return some([quoted(" | ".join(row)) for row in rows], 4)
