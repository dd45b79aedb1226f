"""What the model quotes is what `parse` showed it, which is not quite what the file holds."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

ALIKE = ("'‘’‚", '"“”„', "-‐‑‒–—−")
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
FOLDED = {ord(each): group[0] for group in ALIKE for each in group}
FOLDED |= dict.fromkeys(map(ord, INVISIBLE), "")
LEVELLED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾₀₁₂₃₄₅₆₇₈₉₋₊₍₎", "0123456789-+()" * 2)
MARKS = re.compile(
    r"(?m)^\[\^\w+\]: |\[\^\w+\]|~~|\*\*|^Speaker notes: |^Chart: |^\[Page \w+\]\n|\\(?=[^\w\s])"
)
LINK = re.compile(r"\[((?:[^][]|\[[^][]*\])*)\]\(([^\s()]+)\)")
WRAPPED = re.compile(r"[\^_]\(([^()]*)\)|\[Not filled in: ([^]]*)\]")
NUMBER = (
    r"[-*•]|(?:[A-Z][A-Za-z]+ )?(?:\(?(?:\d+(?:\.\d+)*|[IVX]+)[.)、]?)|\(?[A-Za-z]{1,4}[.)]"
    r"|第\w{1,4}[条章节款]|[（(]?[一二三四五六七八九十\d]+[、）).]"
)
MARKER = re.compile(rf"\s*(?P<hashes>#+ )?\s*(?:(?P<number>{NUMBER}) +(?=\S))?")
# Scripts with no spaces between words, and Korean, which joins its particles to them.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)
JOINERS = "\u00ad\u200c\u200d\u2060"
GROUP = "['’\u00a0\u2009\u202f]"  # between thousands
IN_A_NUMBER = re.compile(
    rf"(?<=\d)[.,]\d|(?<=\d[.,])\d|(?<=\d){GROUP}\d{{3}}(?!\d)|(?<=\d{GROUP})\d{{3}}(?!\d)"
)


def folded(text: str) -> str:
    return re.sub(r"\s+", " ", text.translate(FOLDED))


@lru_cache(maxsize=64)
def pattern(text: str) -> str:
    """A regular expression that overlooks the kind of space, quotation mark and dash."""
    parts = []
    for found in re.finditer(r"\s+|.", re.sub(f"[{INVISIBLE}]", "", text) or text):
        if found[0].isspace():
            is_inner = found.start() > 0 and found.end() < len(found.string)
            parts.append(rf"\s{{{len(found[0])}}}" + (r"\s*" if is_inner else ""))
        else:
            group = next((each for each in ALIKE if found[0] in each), found[0])
            parts.append(f"[{re.escape(group)}]")
    return f"[{INVISIBLE}]*".join(parts)


def is_edge(text: str, at: int) -> bool:
    """Whether the text can be cut here without cutting a word or a number."""
    sides = text[:at].rstrip(JOINERS)[-1:], text[at:].lstrip(JOINERS)[:1]
    return not all(map(_is_in_words, sides)) and not IN_A_NUMBER.match(text, at)


def _is_in_words(character: str) -> bool:
    if not character or UNSPACED.match(character):
        return False
    return unicodedata.category(character).startswith(("L", "M", "Nd"))


def occurrences(text: str, old: str, edges: Container[int] = ()) -> list[tuple[int, int]]:
    """Where `old` stands as whole words and numbers. Words also end at `edges`."""
    wanted, found, at = re.compile(pattern(old)), [], 0
    while old and (match := wanted.search(text, at)):
        at = match.start() + 1
        if all(end in edges or is_edge(text, end) for end in match.span()):
            found.append(match.span())
            at = match.end()
    return found


def replaced(text: str, old: str, new: str) -> str:
    for start, end in reversed(occurrences(text, old)):
        text = text[:start] + new + text[end:]
    return text


def unmarked(text: str) -> str:
    """Without the marks for notes, struck and raised text, and the like."""
    text = WRAPPED.sub(lambda found: found[1] or found[2] or "", MARKS.sub("", text))
    text = LINK.sub(r"\1", text)
    return text.replace("<br>", "\n")


def unstyled(text: str) -> str:
    """Without the marks for bold and links. Other asterisks, as in 138****1234, stay."""
    return re.sub(r"(?<!\*)\*\*([^\s*].*?)\*\*(?!\*)", r"\1", LINK.sub(r"\1", text))


def restyles(old: str, new: str) -> bool:
    """Whether `new` asks for other links than `old` shows, or differs only in its bold."""
    before, after = ({found[2] for found in LINK.finditer(text)} for text in (old, new))
    if not new or unstyled(old) == old:
        return False
    return before != after or old != new and unstyled(old) == unstyled(new)


def levelled(text: str) -> str:
    """A 2 that is formatted as a superscript is shown as ²."""
    return text.translate(LEVELLED)


def marker(line: str) -> re.Match[str]:
    """A heading's hashes and an automatic number or bullet, if the line seems to start so."""
    found = MARKER.match(line)
    assert found
    return found


def shape(number: str | None) -> str:
    """What 2.2 has in common with 2.3, and (a) with (b)."""
    return re.sub(r"\w+", "0", number or "")


def lines_of(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def cells_of(line: str) -> list[str]:
    line = re.sub(r"^\|(.*)(?<!\\)\|$", r"\1", line.strip(), flags=re.DOTALL)
    cells = re.split(r"(?<!\\)\|", line)
    return [cell.strip().replace("\\|", "|").replace("<br>", "\n") for cell in cells]


def rows_of(text: str) -> list[list[str]]:
    return [
        cells_of(line) for line in lines_of(text) if not re.fullmatch(r"\|(:?-{3,}:?\|)+", line)
    ]


def quoted(text: str, most: int = 80) -> str:
    text = " ".join(text.split())
    return f'"{text[:most]}{"…" if len(text) > most else ""}"'
