"""Where a link leads, which must follow when its words are an address and are replaced."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import count, groupby, takewhile
from typing import NamedTuple
from urllib.parse import quote, unquote

from mini_agent.editing.text import nodes, quotations, runs
from mini_agent.editing.text.files import File, Story
from mini_agent.readers.package import Node, links_in, name_of

ADDRESS = re.compile(r"(?:\w+://)?[\w.+-]*\w[.@][^\W\d][\w@./?=&%#~+-]*[\w/]")
FIELD = re.compile(r'\s*HYPERLINK\s+(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s\\]+))')
PHONE = re.compile(r"\+?[\d\s().-]{5,}")
SCHEME = re.compile(r"^(mailto:|tel:|\w+://)")


class Label(NamedTuple):
    """The words of a paragraph that are one link."""

    start: int
    end: int
    text: str
    holder: Node


def labels(paragraph: Node) -> list[Label]:
    def key(piece: runs.Piece) -> object:
        is_on_slide = piece.link is not None and not nodes.is_word(piece.link)
        return piece.link.items() if is_on_slide else piece.link  # there, each run repeats it

    groups = (list(group) for _, group in groupby(runs.pieces_of(paragraph), key))
    return [
        Label(each[0].start, each[-1].end, "".join(piece.text for piece in each), each[0].link)
        for each in groups
        if each[0].link is not None
    ]


def shown(file: File, story: Story, paragraph: Node) -> dict[str, str]:
    """Each address that the paragraph links to, with its words."""
    return {_address(file, story, each.holder): each.text.strip() for each in labels(paragraph)}


def followed(address: str, before: str, after: str) -> str:
    """The address of a link whose words have changed."""
    if address.startswith("tel:") and before != after and PHONE.fullmatch(before):
        number = re.sub(r"\(0\)|[^\d+]", "", after)
        return f"tel:{number}" if PHONE.fullmatch(after) else ""
    is_spelt_out = before.lower() in address.lower() and ADDRESS.fullmatch(before)
    if before == after or not is_spelt_out or not ADDRESS.fullmatch(after):
        return address
    if SCHEME.match(after):
        return after
    if ("@" in before) != ("@" in after):
        return f"mailto:{after}" if "@" in after else f"https://{after}"
    return re.sub(re.escape(before), lambda _: after, address, count=1, flags=re.IGNORECASE)


def replaced(address: str, old: str, new: str) -> str:
    """No address is left if one is replaced by words. A phrase is never put in place of a word."""
    is_address = bool(ADDRESS.fullmatch(old))
    if is_address and old.lower() in address.lower():
        old = address[address.lower().index(old.lower()) :][: len(old)]
    if " " in old and quotations.occurrences(unquote(address), old):
        old, new = quote(old), quote(new)
    if not quotations.occurrences(address, old) or old == new:
        return address
    if is_address and not ADDRESS.fullmatch(new):
        return ""
    if is_address and SCHEME.match(new) and not SCHEME.match(old):
        address = SCHEME.sub("", address)
    return quotations.replaced(address, old, new) if re.fullmatch(r'[^\s"<>[\]]+', new) else address


def redirect(file: File, story: Story, moved: Callable[[Node, str], str]) -> list[str]:
    """Give each link the address that `moved` gives for its paragraph and its old one."""
    notes = []
    for holder in nodes.every(story.root, "hyperlink", "hlinkClick", "fldSimple", "instrText"):
        if nodes.above(holder, *nodes.UNSEEN) is not None or not _is_live(holder):
            continue
        old = _address(file, story, holder)
        if not old or (new := moved(nodes.above(holder, "p"), old)) == old:
            continue
        if file.pen.is_tracking and not nodes.is_word(holder):
            continue
        if name_of(holder) == "instrText":
            _set_field(file, holder, old, new)
        else:
            _set(file, story, holder, old, new)
        notes.append(f"The link to {old} " + (f"now leads to {new}." if new else "is removed."))
    return notes


def _is_live(holder: Node) -> bool:
    is_emptied = name_of(holder) in ("hyperlink", "fldSimple") and not runs.runs_of(holder)
    return not is_emptied and nodes.above(holder, "p", "cSld", "chartSpace") is not None


def _address(file: File, story: Story, holder: Node) -> str:
    if (link := _relationship(file, story, holder)) is not None:
        return str(link.get("Target")) if link.get("TargetMode") == "External" else ""
    code = nodes.attribute(holder, "instr")
    if name_of(holder) == "instrText" and "HYPERLINK" in (holder.text or ""):
        code = "".join(each.text or "" for each in _codes(holder))
    return found["quoted"] or found["bare"] or "" if (found := FIELD.match(code)) else ""


def _relationship(file: File, story: Story, holder: Node) -> Node | None:
    keys = links_in(holder)
    return file.relationship(story.part, keys[0]) if keys else None


def _codes(first: Node) -> list[Node]:
    """A field's code may be cut into several runs."""
    marks = list(nodes.nearest(nodes.above(first, "p"), "instrText", "fldChar"))
    return list(takewhile(lambda mark: name_of(mark) == "instrText", marks[marks.index(first) :]))


def _set_field(file: File, first: Node, old: str, new: str) -> None:
    codes = _codes(first)
    gone = [runs.isolate(each) for each in codes]
    if new:
        run = deepcopy(gone[0])
        code = "".join(each.text or "" for each in codes)
        runs.set_text(run.find("{*}instrText"), code.replace(old, new))
        file.pen.insert([run], gone[-1])
    else:
        marks = list(nodes.nearest(nodes.above(first, "p"), "instrText", "fldChar"))
        at, depth = max(marks.index(first) - 1, 0), 0
        for mark in (each for each in marks[at:] if name_of(each) == "fldChar"):
            kind = nodes.attribute(mark, "fldCharType")
            depth += kind == "begin"
            if depth == 1:
                gone.append(runs.isolate(mark))
            depth -= kind == "end"
            if not depth:
                break
    file.pen.delete(gone)


def _set(file: File, story: Story, holder: Node, old: str, new: str) -> None:
    if file.pen.is_tracking:  # the old link is struck out, so that it can be had back
        holder.addnext(second := holder.makeelement(holder.tag, holder.attrib))
        second.extend(file.pen.inserted([deepcopy(run) for run in runs.runs_of(holder)]))
        file.pen.delete(runs.runs_of(holder))
        holder = second
    if not new:
        for child in list(holder) if nodes.is_word(holder) else []:
            holder.addprevious(child)
        nodes.drop(holder)
    elif (link := _relationship(file, story, holder)) is None:
        holder.set(
            nodes.tag_like(holder, "instr"), nodes.attribute(holder, "instr").replace(old, new)
        )
    else:  # other links may share the old relationship
        taken = {each.get("Id") for each in link.getparent()}
        key = next(key for number in count(1) if (key := f"rId{number}") not in taken)
        link.addnext(link.makeelement(link.tag, {**link.attrib, "Id": key, "Target": new}))
        holder.set(f"{{{file.relations}}}id", key)
        file.used.setdefault(story.part, set()).add(key)
        if old.removeprefix("mailto:") in nodes.attribute(holder, "tooltip"):
            holder.attrib.pop("tooltip", None)
            holder.attrib.pop(nodes.tag_like(holder, "tooltip"), None)
