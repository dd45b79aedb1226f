"""Bold and links. A reader notes them in its text with Unicode's noncharacters, so that a page
can be had as plain words, for searching and querying, or as Markdown, for `parse`."""

import re

BOLD, BOLD_END, LINK, WORDS, LINK_END = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"
LINKED = re.compile(f"{LINK}([^{WORDS}]*){WORDS}([^{LINK_END}]*){LINK_END}")
SAME_LINK = re.compile(rf"{LINK}([^{WORDS}]*){WORDS}(?:[^{LINK_END}]*{LINK_END} *{LINK}\1{WORDS})+")
# The cut between two pages may fall inside an address.
MARKS = re.compile(f"{LINK}[^{WORDS}]*{WORDS}?|^[^{LINK}\n]*{WORDS}|[{BOLD}-{LINK_END}]")


def noted(text: str, is_bold: bool, address: str) -> str:
    """Spaces at the ends of a line stay outside the marks."""
    before, after = (BOLD, BOLD_END) if is_bold else ("", "")
    if address:
        address = re.sub(r"[ \t\r\n()|]", lambda found: f"%{ord(found[0]):02X}", address)
        before, after = LINK + address + WORDS + before, after + LINK_END
    return re.sub(r"\S(?:.*\S)?", lambda found: before + found[0] + after, text) if before else text


def plain(text: str) -> str:
    return MARKS.sub("", text)


def markdown(text: str) -> str:
    """Neighbouring runs that are alike share one pair of marks."""

    def joined(found: re.Match[str]) -> str:
        start = LINK + found[1] + WORDS
        return start + found[0].replace(start, "").replace(LINK_END, "")

    text = re.sub(f"{BOLD_END}( *){BOLD}", r"\1", SAME_LINK.sub(joined, text))
    text = re.sub(f"{BOLD}([^{BOLD_END}]*){BOLD_END}", r"**\1**", text)
    return plain(LINKED.sub(r"[\2](\1)", text))
