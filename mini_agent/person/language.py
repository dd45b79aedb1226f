"""Speaking the person's language.

The source is all in English. A line is translated as it leaves for a person, by matching it to the
templates in `chinese.toml`, so no stage calls a translator and nothing changes for the model.
"""

import functools
import locale
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from mini_agent.text import language_of

CATALOGUE = Path(__file__).with_name("chinese.toml")
SLOT = re.compile(r"(\{t?\})")  # {} is kept as it is, and {t} is translated in its turn
MAX_LINE = 2_000  # no line of ours is longer


@dataclass
class Voice:
    """The language for one person: the one that they chose, or else that of their last task."""

    chosen: str = ""
    heard: str = "en"

    @property
    def language(self) -> str:
        return self.chosen or self.heard

    def hear(self, text: str) -> None:
        self.heard = language_of(text) or self.heard

    def __call__(self, text: str, table: str = "lines") -> str:
        if self.language != "zh":
            return text
        return "\n".join(_translated(line, table) for line in text.split("\n"))


def language_of_locale() -> str:
    """Windows sets no variable, and has names such as "Chinese (Simplified)_China.936"."""
    names = [os.getenv(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    name = next(filter(None, names), locale.setlocale(locale.LC_CTYPE))
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


voice = Voice(heard=language_of_locale())  # for the person at this process's terminal


def _translated(line: str, table: str) -> str:
    body = line.strip()
    for pattern, slots, chinese in _templates(table) if len(body) <= MAX_LINE else []:
        if found := pattern.fullmatch(body):
            parts = zip(slots, found.groups(), strict=True)
            values = [_translated(part, "lines") if slot == "{t}" else part for slot, part in parts]
            return line.replace(body, chinese.format(*values), 1)
    return line


@functools.cache
def _templates(table: str) -> list[tuple[re.Pattern[str], list[str], str]]:
    """The wordiest first, so that a general template never hides a particular one."""
    pairs = tomllib.loads(CATALOGUE.read_text(encoding="utf-8"))[table]
    templates = []
    for english in sorted(pairs, key=lambda each: -len(SLOT.sub("", each))):
        pattern = "(.*?)".join(map(re.escape, SLOT.split(english)[::2]))
        templates.append((re.compile(pattern), SLOT.findall(english), pairs[english]))
    return templates
