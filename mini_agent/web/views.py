"""Events, answers and files as the page shows them. The page is never sent HTML."""

import re
from typing import Any

import lxml.html
from markdown_it import MarkdownIt

from mini_agent.documents import diffs, file_reader, formats
from mini_agent.documents.comparison import NOT_COMPARED
from mini_agent.pages import page_view
from mini_agent.person.language import Voice
from mini_agent.processes import aside, isolated
from mini_agent.text import decode, printable
from mini_agent.writers import literal

Tree = str | list[Any]  # text, or [tag, attributes, *children]
MARKDOWN = MarkdownIt("js-default", {"breaks": True})  # which escapes all HTML
# A label must not hide where a link leads, and a picture would be fetched unasked.
MARKDOWN.disable(["link", "image", "reference", "autolink", "entity"])
PLAIN = MarkdownIt("zero", {"breaks": True}).enable(["table", "newline"])  # a cell's * is a *
MARKS = re.compile(r"\[-(.*?)-\]|\{\+(.*?)\+\}")
TAGS = ("span", "del", "ins")  # of the parts that MARKS splits a line into
ANSWERED = "The user answered: "
MAX_TEXT = 100_000  # characters in one page of a preview
MAX_ERROR = 400


def tree(html: str) -> Tree:
    """Of HTML that we wrote ourselves, in which all text is escaped."""

    def convert(element: Any) -> Tree:
        children: list[Tree] = [element.text or ""]
        for child in element:
            children += [convert(child), child.tail or ""]
        return [element.tag, dict(element.attrib), *filter(None, children)]

    return convert(lxml.html.fromstring(f"<div>{printable(html)}</div>"))


def prose(markdown: str) -> Tree:
    def restored(node: Tree) -> Tree:
        is_text = isinstance(node, str)
        return literal.restored(str(node)) if is_text else [*node[:2], *map(restored, node[2:])]

    return restored(tree(MARKDOWN.render(literal.guarded(markdown))))


def step(event: dict[str, Any], say: Voice) -> dict[str, str] | None:
    """What a person needs of an event. A tool's whole result is for the model."""
    kind, text = event["type"], str(event.get("text", ""))
    if kind == "action":
        names = event.get("path") or event.get("paths") or ""  # of a remote tool, anything
        text = ", ".join(map(str, names)) if isinstance(names, list) else str(names)
        return {"type": kind, "tool": event["tool"], "text": text[:200]}
    if kind == "observation" and event["is_error"]:
        return {"type": "error", "text": ": ".join(map(say, text[:MAX_ERROR].split(": ", 1)))}
    if kind == "observation" and text.startswith(ANSWERED):
        return {"type": "answer", "text": text.removeprefix(ANSWERED)}
    if kind in ("notice", "progress", "question", "thought"):
        return {"type": kind, "text": text if kind == "thought" else say(text)}
    return None


async def preview(path: str, data: bytes, page: int, say: Voice) -> dict[str, Any]:
    """Text as text, a web page included; what has no layout as it is read; the rest as pictures."""
    kind = formats.claimed(path)
    if kind in (None, "html") or not data.strip():
        text = (await aside(decode, data)).text
        part = text[(page - 1) * MAX_TEXT : page * MAX_TEXT]
        shown = prose(part) if path.lower().endswith(".md") else ["pre", {}, part]
        return {"count": len(text) // MAX_TEXT + 1, "tree": shown}
    if kind in ("csv", "eml", "msg", "zip"):
        pages = (await file_reader.read(path, data)).pages
        text = "".join(each.text for each in pages[page - 1 : page])
        return {"count": len(pages), "tree": tree(PLAIN.render(text))}
    album = await page_view.album_of(path, data)
    visible = [number for number, index in enumerate(album.indexes, 1) if index is not None]
    line, url = await page_view.picture(path, data, visible[page - 1] if visible[page - 1 :] else 1)
    picture = ["img", {"src": url, "alt": line}]
    notes = [["p", {"class": "quiet"}, say(note)] for note in album.notes]
    return {"count": len(visible), "tree": ["div", {}, *notes, picture]}


async def changes(path: str, before: bytes, after: bytes, say: Voice) -> Tree:
    described = await isolated(diffs.describe, path, before, after, False, seconds=120)
    _, *lines = described.split("\n")
    items: list[Tree] = []
    for line in (say(line, "commands") for line in lines):
        if not lines[0].startswith("@@"):  # cells, or a document's words
            parts = enumerate(MARKS.split(line))
            items.append(["li", {}, *([TAGS[n % 3], {}, part] for n, part in parts if part)])
        elif line.startswith("@@"):
            items.append(["li", {}, "…"])
        else:
            items.append(["li", {}, [{"-": "del", "+": "ins"}.get(line[:1], "span"), {}, line]])
    limit = "" if formats.by_name(path).diff == "lines" else say(NOT_COMPARED, "commands")
    return ["div", {}, ["ul", {"class": "changes"}, *items], ["p", {"class": "quiet"}, limit]]
