"""A mail that is yet to be sent. The older API is used because it never decodes what it is given:
`EmailMessage` would take a subject's =?utf-8?q?...?= for the characters that it spells."""

import mimetypes
import re
from email import encoders, policy
from email.charset import Charset
from email.header import Header
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr

from mini_agent.errors import UserError

ADDRESS = r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
PERSON = re.compile(rf"(?P<bare>{ADDRESS})|(?P<name>[^<>@]*)<(?P<address>{ADDRESS})>")
BOUNDARY = "=_part"  # base64 cannot spell it; fixed, so that a repeated call writes the same bytes


def write(people: dict[str, list[str]], subject: str, body: str, files: dict[str, bytes]) -> bytes:
    """`people` is by header, and `files` by the name that each is to have."""
    message = MIMEMultipart(boundary=BOUNDARY)
    message["X-Unsent"] = "1"
    for header, given in people.items():
        if given:
            message[header] = ", ".join(map(_person, given))
    message["Subject"] = Header(_one_line(subject), "utf-8", header_name="Subject").encode()
    message.attach(MIMEText(re.sub(r"\r\n?|\n", "\r\n", body), "plain", "utf-8"))
    for name, data in files.items():
        kind, packing = mimetypes.guess_type(_one_line(name))
        if not kind or packing or kind.startswith("message/"):  # which may not be in base64
            kind = "application/octet-stream"
        part = MIMEBase(*kind.split("/", 1), name=Charset("utf-8").header_encode(name))
        spelt = name if name.isascii() and "=?" not in name else ("utf-8", "", name)
        part.add_header("Content-Disposition", "attachment", filename=spelt)
        part.set_payload(data)
        encoders.encode_base64(part)
        message.attach(part)
    return message.as_bytes(policy=policy.compat32.clone(linesep="\r\n", max_line_length=900))


def _person(text: str) -> str:
    if "=?" in text or not (found := PERSON.fullmatch(_one_line(text.strip()))):
        form = '"ann@example.com" or "Ann Lee <ann@example.com>"'
        raise UserError(f"{text!r} is not one mail address. Give each apart, as {form}.")
    name = (found["name"] or "").strip()
    return formataddr((re.sub(r'^"(.*)"$', r"\1", name), found["bare"] or found["address"]))


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x08\n-\x1f\x85\u2028\u2029]", text):
        raise UserError(f"{text!r} has a line break or a control character. Give it as one line.")
    return text
