"""Two documents' differences, word by word."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator

from mini_agent.documents import formats
from mini_agent.documents.alignment import Change, changes, marked
from mini_agent.errors import UserError
from mini_agent.readers.document import PAGE_SIZE, Page, continuous
from mini_agent.readers.file_kinds import damage_reported
from mini_agent.text import decode

MAX_CHARACTERS = 5_000_000
RUN = 6  # words
NEAR = 12  # words: changes in one line that are closer than this share an entry
CONTEXT = 90  # characters on each side
MAX_ENTRY = 3_000  # characters
EDGE = 3  # lines at each end of a page that may be its header or footer
UNSPACED = r"\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
LETTER = rf"[^\W{UNSPACED}]"
WORD = re.compile(rf"{LETTER}+(?:(?:['’]|(?<=\d)[.,](?=\d)){LETTER}+)*|\S")
MARKUP = re.compile(
    r"(?m)^#+ |^\|[-|: ]+\|$|^\[Page (?:header|footer)\]$|^ *[-*•◦▪●○·\ue000-\uf8ff] |\*\*"
)
SENTENCE_END = re.compile(r"[.!?;](?=\s)(?<!\d\.)|[。！？；]")
CLAUSE = re.compile(r"\s*(\d+(?:\.\d+)+|\d+[.)、]|\(\w{1,4}\)|第.{1,5}?条)")


class Prose:
    """A document's text, its words, and the place of each."""

    def __init__(self, pages: list[Page], notes: list[str], is_wrapped: bool) -> None:
        self.text, self.notes = "\n".join(page.text for page in pages), notes
        if len(self.text) > MAX_CHARACTERS:
            raise UserError(f"It has over {MAX_CHARACTERS:,} characters, the limit. Split it.")
        self.is_wrapped = is_wrapped  # a line may end anywhere
        self.labels, self.offsets = [page.label for page in pages], [0]
        for page in pages:
            self.offsets.append(self.offsets[-1] + len(page.text) + 1)
        self.words = WORD.findall(self.text)
        self.starts = [word.start() for word in WORD.finditer(self.text)] + [len(self.text)]

    def end(self, count: int) -> int:
        """Where the first `count` words end."""
        return self.starts[count - 1] + len(self.words[count - 1]) if count else 0

    def of(self, words: range) -> str:
        return self.text[self.starts[words.start] : self.end(words.stop)] if words else ""

    def place(self, word: int) -> str:
        offset = self.starts[word]
        label = self.labels[bisect.bisect_right(self.offsets, offset) - 1]
        clause = CLAUSE.match(self.text, self.text.rfind("\n", 0, offset) + 1)
        is_named = clause and not self.is_wrapped and clause[1] not in label
        return f"{label}, {clause[1]}" if clause and is_named else label


def read(name: str, kind: str, data: bytes, is_bare: bool) -> Prose:
    """`is_bare`: the other file is of another format, which marks its structure differently."""
    if kind == "pdf":
        pages, notes = _pdf(name, data)
    elif kind == "text":
        lines = decode(data).text.splitlines()
        pages, notes = [Page(f"Line {n}", line) for n, line in enumerate(lines, 1)], []
    else:
        document = formats.read(name, data)
        pages, notes = document.pages, document.notes
        if pages and pages[0].label.startswith("Part"):
            pages = _sections(continuous(pages))
    if is_bare:
        pages = [Page(page.label, _bare(page.text)) for page in pages]
    is_cut = any(len(line) == PAGE_SIZE for page in pages for line in page.text.split("\n"))
    return Prose(pages or [Page("Start", "")], notes, kind in ("pdf", "image") or is_cut)


def _bare(text: str) -> str:
    text = MARKUP.sub("", text.replace("<br>", "\n").replace("\xad", ""))
    return re.sub(r"\\?\|", " ", text)


def _sections(text: str) -> list[Page]:
    sections = []
    for part in filter(None, re.split(r"(?m)^(?=#+ |\[Page footer\]$|\[\^\w+\]: )", text)):
        first = part.partition("\n")[0]
        label = f'Under "{first.lstrip("# ")[:60]}"' if first.startswith("#") else "Text"
        label = "Footer" if first == "[Page footer]" else "Notes" if first[:2] == "[^" else label
        sections.append(Page(label, part.rstrip("\n")))
    return sections


def _pdf(name: str, data: bytes) -> tuple[list[Page], list[str]]:
    from mini_agent.readers import pdf

    with damage_reported():
        texts = pdf.plain_text(data)
    notes = []
    if scans := [number for number, text in enumerate(texts, 1) if text is None]:
        document = formats.read(name, data, scans)
        notes = document.notes
        for number in scans:
            texts[number - 1] = _bare(document.pages[number - 1].text)
    return _without_repeats([(text or "").splitlines() for text in texts]), notes


def _without_repeats(pages: list[list[str]]) -> list[Page]:
    """A header or footer counts once, as in Word, and not wherever a page happens to end."""
    edges = [_edges(lines, number) for number, lines in enumerate(pages, 1)]
    counts = Counter(key for edge in edges for key in set(edge.values()))
    header: dict[str, str] = {}
    footer: dict[str, str] = {}
    kept = []
    for number, (lines, edge) in enumerate(zip(pages, edges, strict=True), 1):
        repeated = {n: key for n, key in edge.items() if counts[key] > max(1, len(pages) / 2)}
        for n, key in repeated.items():
            if key not in header and key not in footer:
                (header if n < len(lines) / 2 else footer)[key] = lines[n]
        body = (line for n, line in enumerate(lines) if n not in repeated)
        kept.append(Page(f"Page {number}", "\n".join(body)))
    top, bottom = ("\n".join(lines.values()) for lines in (header, footer))
    return [Page("Header", top), *kept, Page("Footer", bottom)]


def _edges(lines: list[str], number: int) -> dict[int, str]:
    """A page's outer lines by their place, less the page's own number."""
    places = [n for n in range(len(lines)) if n < EDGE or n >= len(lines) - EDGE]
    own = re.compile(rf"(?<![\d.,]){number}(?![\d.,])")
    return {n: own.sub("#", lines[n].strip(), count=1) for n in places}


def differences(old: Prose, new: Prose) -> Iterator[str]:
    group: list[Change] = []
    is_wrapped = old.is_wrapped or new.is_wrapped
    for change in changes(old.words, new.words, RUN):
        if is_wrapped and _unwrapped(old.of(change.old)) == _unwrapped(new.of(change.new)):
            continue
        if group and not _is_near(new, group, change):
            yield _entry(old, new, group)
            group = []
        group.append(change)
    if group:
        yield _entry(old, new, group)


def _unwrapped(text: str) -> str:
    """A line's end may split a word, or hide its hyphen."""
    return re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", "", "".join(text.split()))


def _is_near(new: Prose, group: list[Change], change: Change) -> bool:
    gap = range(group[-1].new.stop, change.new.start)
    between = new.text[new.end(gap.start) : new.starts[gap.stop]]
    is_apart = SENTENCE_END.search(between) or "\n" in between and not new.is_wrapped
    return len(gap) < NEAR and len(group) < 10 and not is_apart


def _entry(old: Prose, new: Prose, group: list[Change]) -> str:
    """In the words of the new document, and at its place there."""
    first, last = group[0].new, group[-1].new
    pieces, done = [], new.end(first.start)
    for change in group:
        start = new.starts[change.new.start]
        gone = old.of(change.old)
        pieces += [new.text[done:start], marked(gone, new.of(change.new))]
        done = new.end(change.new.stop) if change.new else start
        if not change.new and old.starts[change.old.stop] > old.end(change.old.stop):
            pieces.append(" ")
    before = new.text[max(new.end(first.start) - CONTEXT, 0) : new.end(first.start)]
    after = new.text[done : done + CONTEXT]
    text = _lead(before, new.is_wrapped) + "".join(pieces) + _tail(after, new.is_wrapped)
    place = new.place(min(first.start, len(new.words))) if first or last else _gone(old, new, group)
    return f"{place}: {' '.join(text.split())[:MAX_ENTRY]}"


def _gone(old: Prose, new: Prose, group: list[Change]) -> str:
    """What was only removed may have had a place that is gone too."""
    was, now = old.place(group[0].old.start), new.place(group[0].new.start)
    return now if was == now else f"{was} (of the old file)"


def _lead(text: str, is_wrapped: bool) -> str:
    """Back to the start of the sentence, or of the one before if this has only just begun."""
    starts = [end.end() for end in SENTENCE_END.finditer(text[:-10])]
    starts += [] if is_wrapped or "\n" not in text else [text.rindex("\n")]
    if starts or len(text) < CONTEXT:
        return text[max(starts, default=0) :]
    return "…" + re.sub(rf"^{LETTER}+", "", text)


def _tail(text: str, is_wrapped: bool) -> str:
    ends = [end.end() for end in SENTENCE_END.finditer(text)]
    ends += [] if is_wrapped or "\n" not in text else [text.index("\n")]
    if ends or len(text) < CONTEXT:
        return text[: min(ends, default=len(text))]
    return re.sub(rf"{LETTER}+$", "", text) + "…"
