"""`files sources`: one page that says, in words, where each figure of a task came from."""

import re
from collections import Counter, defaultdict
from html import escape
from itertools import groupby
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt

from mini_agent.checking import provenance, queries
from mini_agent.checking.provenance import MADE_FROM, Check, Made
from mini_agent.checking.report import UNCHECKED
from mini_agent.person.language import Voice
from mini_agent.protocols import Attachment, Workspace
from mini_agent.readers.sheets import some
from mini_agent.workspace import evidence

STANDINGS = {  # the worst first
    "unverified": ("No source", "Nothing that the agent read bears it out. Check it yourself."),
    "doubted": ("Doubted", "It has a source, but a second reading thinks that it is misdescribed."),
    "unseen": ("Meaning not checked", "It has a source. See that it is the right one."),
    "passed": ("Checked", "It has a source, and a second reading found it rightly used."),
}
MADE = {"computed": "Calculated from your files", "matched": "Typed by the agent"}


def write(workspace: Workspace, argument: str) -> Attachment:
    record = evidence.checks_of(workspace.store, argument)
    say, checks = Voice(record["language"]), [Check(*each) for each in record["checks"]]
    form = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    title = escape(say(f"The figures of task {record['task']}"))
    page = form.substitute(language=say.language, title=title, body=body(checks, say))
    provenance.keep(workspace, page.encode(), Made(floor="unverified"))  # it quotes the agent
    return Attachment(page, f"sources-{record['task']}.html")


def body(every: list[Check], say: Voice) -> str:
    files = defaultdict[tuple[Check, ...], list[str]](list)
    for file, own in groupby(every, lambda check: check.file):
        worst_first = sorted(own, key=lambda check: [*STANDINGS].index(check.standing))
        alike = tuple(check._replace(file="", names=()) for check in worst_first)
        files[alike].append(file or "The answer")
    counts, parts = Counter(check.standing for checks in files for check in checks), []
    for each in filter(counts.get, STANDINGS):
        parts.append(f"<p>{_badge(each, say)} × {counts[each]} · {say(STANDINGS[each][1])}")
    parts.append(f"<p><small>{say(UNCHECKED)}</small>")
    for checks, names in files.items():  # the letters of a mail merge stand once
        parts += [f"<h2>{escape(say(some(names, 3)))}</h2>", *(_entry(c, say) for c in checks)]
    return "\n".join(parts)


def _badge(standing: str, say: Voice) -> str:
    return f'<b class="level {standing}">{say(STANDINGS[standing][0])}</b>'


def _entry(check: Check, say: Voice) -> str:
    level = f"{_badge(check.standing, say)}<p><small>{say(MADE.get(check.level, ''))}</small>"
    sentence = re.sub(r"\*\*|^[-#]+ ", "", check.sentence)
    said = _marked(sentence or f"{say(check.text)}\n\n{say(check.evidence)}", check.text)
    said += f"<small>{escape(say(check.where))}</small>"
    origin = check.origin or check.source.removesuffix(f": {check.sql}")
    own, _, behind = (_lines(say(part)) for part in origin.partition(MADE_FROM))
    proof = f"<p><b>{escape(check.objection or say(check.doubt))}</b></p>{own}"
    if check.found:
        proof += _marked(say(check.evidence, "evidence"), check.found, check.text)
    kind = "SQL" if queries.is_sql(check.sql) else say("The script")
    for title, part in (say(MADE_FROM), behind), (kind, _lines(check.sql)):
        is_open = "open" if title != kind and check.level == "computed" else ""
        proof += f"<details {is_open}><summary>{title}</summary>{part}</details>" if part else ""
    return f"<article><div>{level}</div><div>{said}</div><div>{proof}</div></article>"


def _lines(text: str) -> str:
    lines = [(len(line) - len(line.lstrip()), line) for line in text.split("\n") if line.strip()]
    return "".join(f'<p style="margin-left: {n}ch">{escape(line)}</p>' for n, line in lines)


def _marked(text: str, figure: str, look: str = "") -> str:
    """A sentence or a table, as text. If the report gives the figure another `look`, both show."""
    mark = f"<mark>{escape(look or figure)}</mark>"
    if re.sub(r"[^\d.]", "", look or figure) != re.sub(r"[^\d.]", "", figure):
        mark += f" <small>({escape(figure)})</small>"
    place = rf"(?<![\d.&]){re.escape(escape(figure, False))}(?![.,]?\d|[^<]*>)"
    return re.sub(place, lambda _: mark, MarkdownIt("zero").enable("table").render(text))
