"""What a user's messages say, with what Telegram cut apart or keeps beside the text put back."""

import re
from collections.abc import Sequence
from datetime import timedelta

from telegram import Message, MessageEntity, Update

from mini_agent.serving.chat import file_name, recording
from v05_telegram import LIMIT, units

PASTE_GAP = timedelta(seconds=5)  # the most between two parts of one paste
TRIMMED = 100  # the most white space that we expect a cut to have lost
SENTENCE = 300  # characters; a client that left more room than this did not cut at a space


def is_long(message: Message) -> bool:
    """It may be a part of a paste, with more to come."""
    return units(message.text or "") > LIMIT // 2


def is_command(message: Message) -> bool:
    return (message.text or "").startswith("/") and not is_long(message)


def grouped(updates: list[Update]) -> list[list[Update]]:
    """Each update by itself, but the parts of a paste together, even if a file came between."""
    groups: list[list[Update]] = []
    paste: list[Update] = []
    for update in updates:
        if paste and _continues(paste[-1].message, update.message):
            paste.append(update)
        else:
            groups.append([update])
            if update.message and update.message.text:
                paste = groups[-1]
    return groups


def text(messages: list[Message]) -> str:
    whole, last = "", None
    for message in messages:
        if words := message.text or message.caption:
            if last:
                whole += _seam(last.text or "", words) if _continues(last, message) else "\n"
            whole += _with_links(words, message.entities or message.caption_entities)
            last = message
    return whole


def quotation(message: Message) -> str:
    """What the message replies to, if anything."""
    words = message.quote.text if message.quote else ""
    if replied := message.reply_to_message:
        start = message.quote.position if message.quote else 0
        words = words or replied.text or replied.caption or ""
        words = _with_links(words, replied.entities or replied.caption_entities, start)
    lines = [f"> {line}" for line in words.splitlines()]
    if (source := replied or message.external_reply) and (name := file_name(source)):
        unread = ", audio or video that you cannot open" if recording(source) else ""
        lines.insert(0, f"> [File: {name}{unread}]")
    return "\n".join(["(In reply to this quoted message:)", *lines]) if lines else ""


def replies_to(message: Message, said: str) -> bool:
    """Whether it replies to what the bot said, without picking out some words of it."""
    if message.quote or not ((replied := message.reply_to_message) and replied.from_user):
        return False
    return bool(replied.from_user.is_bot and replied.text and replied.text in said)


def _continues(before: Message | None, after: Message | None) -> bool:
    """Nothing marks a paste, and a part may be short. But no two would have fitted in one."""
    if not (before and after and before.text and after.text) or re.fullmatch(r"/\w+", after.text):
        return False
    is_soon = after.date - before.date <= PASTE_GAP
    return is_soon and units(before.text + after.text) > LIMIT - TRIMMED


def _seam(before: str, after: str) -> str:
    """A guess at the white space that was trimmed where a client cut.

    Telegram Desktop takes the best boundary in the second half of the limit, so the cut was no
    worse than any other there. iOS takes the last line break or dot, even the dot in 3.14.
    """
    room = LIMIT - units(before)
    if room <= 0 or re.search(r"\d\.\0\d|\.\0[a-z]", f"{before[-2:]}\0{after[0]}"):
        return ""
    earlier, later = before[LIMIT // 2 :], after[: room - 1]
    if "\n\n" in earlier or "\n" in later:
        return "\n\n"
    if "\n" in earlier or room > SENTENCE:
        return "\n"
    return " " if " " in earlier else ""


def _with_links(words: str, entities: Sequence[MessageEntity], start: int = 0) -> str:
    """Each address after its label. `words` begins at `start` in the text that has the entities.

    The SDK's `text_markdown` and `text_html` would escape the user's own punctuation.
    """
    data, size = bytearray(words, "utf-16-le"), units(words)
    for link in sorted(entities, key=lambda entity: -entity.offset):
        end = link.offset + link.length - start
        if link.url and end > 0 and link.offset - start < size:
            place = 2 * min(end, size)
            data[place:place] = f" ({link.url})".encode("utf-16-le")
    return data.decode("utf-16-le", "replace")  # hiding a secret may have moved the offsets
