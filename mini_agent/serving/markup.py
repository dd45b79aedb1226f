"""Markdown as Telegram's HTML, in messages that fit. Only tags that we write are ever tags."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mini_agent.writers import literal
from v05_telegram import LIMIT, cut, units

TAGS = {"strong": "b", "em": "i", "s": "s"}


class Run(NamedTuple):
    text: str
    tags: tuple[str, ...] = ()


class Message(NamedTuple):
    html: str
    plain: str  # for when Telegram rejects the HTML


def messages(markdown: str) -> list[Message]:
    blocks = _blocks(literal.guarded(markdown))
    return split([Run(literal.restored(text), tags) for text, tags in block] for block in blocks)


def split(blocks: Iterable[list[Run]]) -> list[Message]:
    """Split between blocks. Only a block too long for any message is split, between its lines."""
    packed: list[list[Run]] = [[]]
    room = LIMIT
    for block in blocks:
        if room < sum(units(run.text) for run in block) <= LIMIT:
            packed.append([])
            room = LIMIT
        for text, tags in block:
            while units(text) > room:
                end = cut(text, room)
                packed[-1].append(Run(text[:end], tags))
                packed.append([])
                text, room = text[end:], LIMIT
            packed[-1].append(Run(text, tags))
            room -= units(text)
    rendered = (
        Message("".join(map(_html, runs)), "".join(r.text for r in runs)) for runs in packed
    )
    return [message for message in rendered if message.plain.strip()]


def _html(run: Run) -> str:
    opening = "".join(f"<{tag}>" for tag in run.tags)
    closing = "".join(f"</{tag}>" for tag in reversed(run.tags))
    return opening + html.escape(run.text, quote=False) + closing if run.text else ""


def _blocks(markdown: str) -> Iterator[list[Run]]:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    # Links stay as they were typed: a label must not hide where it leads.
    parser.enable(["table", "strikethrough"]).disable(["link", "image", "reference", "autolink"])
    parser.disable("entity")  # R&amp;D was typed so
    lines = re.split(r"\r\n?|\n", markdown)
    marker, in_table = "", False
    tags: tuple[str, ...] = ()
    for token in parser.parse(markdown):
        if token.type in ("table_open", "table_close"):
            if (in_table := token.type == "table_open") and token.map:
                yield [Run("\n".join(lines[slice(*token.map)]), ("pre",)), Run("\n\n")]
        elif token.type in ("fence", "code_block"):
            yield [Run(token.content.rstrip("\n"), ("pre",)), Run("\n\n")]
        elif token.type == "list_item_open":
            marker += "  " * (token.level // 2) + (f"{token.info}. " if token.info else "• ")
        elif token.type in ("heading_open", "heading_close"):
            tags = ("b",) if token.nesting > 0 else ()
        elif token.type == "inline" and not in_table:
            yield [Run(marker), *_inline(token, tags), Run("\n" if marker else "\n\n")]
            marker = ""
        elif token.type == "list_item_close" and marker:  # an empty item, such as the answer "42."
            yield [Run(f"{marker}\n")]
            marker = ""
        elif token.type.endswith("list_close") and not token.level:
            yield [Run("\n")]


def _inline(token: Token, tags: tuple[str, ...]) -> Iterator[Run]:
    for child in token.children or []:
        if child.tag in TAGS:
            tags = (*tags, TAGS[child.tag]) if child.nesting > 0 else tags[:-1]
        elif child.type == "code_inline":
            yield Run(child.content, ("code",))  # Telegram allows no other tag around code
        else:
            yield Run("\n" if child.type.endswith("break") else child.content, tags)
