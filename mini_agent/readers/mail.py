"""Mail, as eml or as Outlook's msg, and the web pages that are saved in the same form (mht)."""

import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from email.message import EmailMessage
from typing import NamedTuple, cast

from mini_agent.errors import UserError
from mini_agent.readers import archives, html
from mini_agent.readers.document import Document, Member, paginate
from mini_agent.text import decode

MAX_PARTS = 500
HEADERS = ("From", "To", "Cc", "Date", "Subject")


class _Mail(NamedTuple):
    headers: dict[str, str]
    bodies: list[tuple[str, bool]]  # each with whether it is HTML
    attachments: list[tuple[str, bytes]]
    notes: list[str]


def read(data: bytes) -> Document:
    mail = _opened(data)
    blocks = ["\n".join(f"{name}: {text}" for name, text in mail.headers.items() if text)]
    notes = mail.notes
    for body, is_html in mail.bodies:
        if is_html and body.strip():
            page = html.from_text(body)
            blocks += [part.text for part in page.pages]
            notes += [note for note in page.notes if note not in notes]
        else:
            blocks.append(body.replace("\r\n", "\n"))
    if inside := _members(mail):
        blocks.append(archives.listing(inside))
    return Document(paginate(blocks), notes)


def members(data: bytes) -> dict[str, Member]:
    return _members(_opened(data))


def _members(mail: _Mail) -> dict[str, Member]:
    return archives.named(
        (name, Member(len(data), data.__bytes__)) for name, data in mail.attachments
    )


def _opened(data: bytes) -> _Mail:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return _from_outlook(data)
    boundaries = set(re.findall(rb'(?i)boundary="?([^"\s;]+)', data))
    marks = re.finditer(rb"\n--([^\s;]+)", data)
    _check_count(max(len(boundaries), sum(mark[1] in boundaries for mark in marks)))
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default
    )
    mail = _Mail({name: str(message.get(name, "")) for name in HEADERS}, [], [], [])
    for part in _parts(message):
        kind, name = part.get_content_type(), part.get_filename()
        content = cast(bytes, part.get_payload(decode=True) or b"")
        if kind.startswith("text/") and not name and not part.is_attachment():
            text = decode(content, part.get_content_charset() or "utf-8").text
            mail.bodies.append((text, kind == "text/html"))
        elif kind == "message/rfc822":
            mail.attachments.append((name or "forwarded.eml", bytes(next(part.iter_parts()))))
        else:
            mail.attachments.append(
                (name or f"part{mimetypes.guess_extension(kind) or ''}", content)
            )
    return mail


def _check_count(parts: int) -> None:
    if parts > MAX_PARTS:
        raise UserError(
            f"This mail has over {MAX_PARTS} parts, the limit. Send the files in a zip."
        )


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Its text and its files. Of several versions of one text, the HTML one keeps its tables."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = [leaf for each in part.iter_parts() for leaf in _parts(cast(EmailMessage, each))]
    kinds = {each.get_content_type() for each in inner}
    is_twice = part.get_content_subtype() == "alternative" and "text/html" in kinds
    for each in inner:
        if not is_twice or each.get_content_type() != "text/plain" or each.get_filename():
            yield each


def _from_outlook(data: bytes) -> _Mail:
    from oxmsg import Message

    message = Message.load(data)
    _check_count(message.attachment_count)
    to = ", ".join(f"{each.name} <{each.email_address}>" for each in message.recipients)
    headers = {"From": message.sender or "", "To": to, "Date": str(message.sent_date or "")}
    body = message.html_body or message.body or ""
    mail = _Mail(headers | {"Subject": message.subject}, [(body, bool(message.html_body))], [], [])
    if not body:
        mail.notes.append("It has no text, or only in Outlook's own rich text, which is not read.")
    for each in message.attachments:
        if each.attached_by_value:
            mail.attachments.append((each.file_name or "attachment", each.file_bytes or b""))
        else:
            mail.notes.append("An embedded message or object was not read. Save it from Outlook.")
    return mail
