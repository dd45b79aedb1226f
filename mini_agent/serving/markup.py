"""Markdown as Telegram's HTML, in messages that fit. Only tags that we write are ever tags."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile, zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.cells import cell_len, set_cell_size

from mini_agent.writers import literal
from v05_telegram import LIMIT, cut, units

TAGS = {"strong": "b", "em": "i", "s": "s"}
PHONE_WIDTH = 34  # cells of fixed-width text that fit on a line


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
    marker = ""
    tags: tuple[str, ...] = ()
    for token in (tokens := iter(parser.parse(markdown))):
        if token.type == "table_open":
            inside = takewhile(lambda each: each.type != "table_close", tokens)
            yield from _table(_rows(inside, lines))
        elif token.type in ("fence", "code_block"):
            yield [Run(token.content.rstrip("\n"), ("pre",)), Run("\n\n")]
        elif token.type == "list_item_open":
            marker += "  " * (token.level // 2) + (f"{token.info}. " if token.info else "• ")
        elif token.type in ("heading_open", "heading_close"):
            tags = ("b",) if token.nesting > 0 else ()
        elif token.type == "inline":
            yield [Run(marker), *_inline(token, tags), Run("\n" if marker else "\n\n")]
            marker = ""
        elif token.type == "list_item_close" and marker:  # an empty item, such as the answer "42."
            yield [Run(f"{marker}\n")]
            marker = ""
        elif token.type.endswith("list_close") and not token.level:
            yield [Run("\n")]


def _rows(tokens: Iterable[Token], lines: list[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open" and token.map:
            rows.append([])
            line = lines[token.map[0]].lstrip("> \t").removeprefix("|")
        elif token.type == "inline":
            rows[-1].append("".join(run.text for run in _inline(token, ())))
        elif token.type == "tr_close" and rows[1:]:  # the parser drops cells that have no heading
            extra = re.split(r"(?<!\\)\|", line)[len(rows[0]) :]
            rows[-1] += filter(None, map(str.strip, extra))
    return [[literal.restored(cell) for cell in row] for row in rows]


def _table(rows: list[list[str]]) -> Iterator[list[Run]]:
    """In columns if they fit on a phone, or else a block for each row."""
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    headings, *body = rows
    rule = ["-" * width for width in widths]
    if len("  ".join(rule)) <= PHONE_WIDTH or not body:
        lines = ["  ".join(map(set_cell_size, row, widths)) for row in (headings, rule, *body)]
        yield [Run("\n".join(map(str.rstrip, lines)), ("pre",)), Run("\n\n")]
        return
    for row in body:
        pairs = zip_longest(headings, row)
        first, *rest = (f"{heading}: {cell}" if heading else cell for heading, cell in pairs)
        yield [Run(first, ("b",)), *(Run(f"\n{line}") for line in rest), Run("\n\n")]


def _inline(token: Token, tags: tuple[str, ...]) -> Iterator[Run]:
    for child in token.children or []:
        if child.tag in TAGS:
            tags = (*tags, TAGS[child.tag]) if child.nesting > 0 else tags[:-1]
        elif child.type == "code_inline":
            yield Run(child.content, ("code",))  # Telegram allows no other tag around code
        else:
            yield Run("\n" if child.type.endswith("break") else child.content, tags)
