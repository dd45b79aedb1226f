"""`files sources`: one page that shows each figure of a task beside its evidence."""

import re
from html import escape
from itertools import groupby

from mini_agent.checking import provenance
from mini_agent.checking.provenance import LEVELS, Check, Made
from mini_agent.errors import UserError
from mini_agent.person.language import Voice
from mini_agent.protocols import Attachment, Workspace
from mini_agent.workspace import evidence

MEANINGS = {
    "computed": "A query over the sources put it there.",
    "matched": "The model typed it, and it agrees with something that the model was shown.",
    "unverified": "Nothing that the model was shown bears it out. Check it yourself.",
}
NOT_CHECKED = "Dates, ids and wording were not checked."
STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1d2733;max-width:1150px;
margin:2em auto;padding:0 1em}
h2{margin:1.6em 0 .4em;font-size:1.15em}small,.from{color:#5f6b7a}p{margin:.25em 0}
article{display:grid;grid-template-columns:7em 1fr 1.2fr;gap:1em;padding:.7em 0;
border-top:1px solid #d0d7e2}
article>div{min-width:0;overflow-x:auto;overflow-wrap:anywhere}mark{background:#ffe9a8;font-weight:600}
b.level{border-radius:4px;padding:.1em .5em;white-space:nowrap;font-weight:600}
.computed{background:#d9f0e3}.matched{background:#dde9fa}.unverified{background:#b3261e;color:#fff}
table{border-collapse:collapse;font-size:.9em}
td,th{border:1px solid #d0d7e2;padding:.1em .5em;overflow-wrap:normal}
th{background:#f3f5f8}code{display:block;white-space:pre-wrap;font-size:.85em;margin:.2em 0}
@media(max-width:700px){article{grid-template-columns:1fr;gap:.3em}}
"""
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def keep(workspace: Workspace, task: int, checks: list[Check], language: str) -> None:
    if checks:
        record = {"task": task, "language": language, "checks": checks}
        workspace.store.put(f"{evidence.CHECKS}{task}", record)


def write(workspace: Workspace, argument: str) -> Attachment:
    task = argument or str(evidence.last_checked(workspace.store))
    if not (record := workspace.store.get(f"{evidence.CHECKS}{task}")):
        raise UserError("No figures are on record for that. The log lists the tasks.")
    say, checks = Voice(record["language"]), [Check(*each) for each in record["checks"]]
    title = escape(say(f"The figures of task {task}", "page"))
    parts = [f'<!doctype html><html lang="{say.language}"><meta charset="utf-8">']
    parts.append(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">')
    parts.append('<meta name="viewport" content="width=device-width,initial-scale=1">')
    parts.append(f"<title>{title}</title><style>{STYLE}</style><h1>{title}</h1>")
    for level in LEVELS[::-1]:
        count = sum(check.level == level for check in checks)
        parts.append(f"<p>{_badge(level, say)} <b>{count}</b> {say(MEANINGS[level], 'page')}</p>")
    parts.append(f"<p><small>{say(NOT_CHECKED, 'page')}</small></p>")
    for file, own in groupby(checks, key=lambda check: check.file):
        parts.append(f"<h2>{escape(file or say('The answer'))}</h2>")
        parts += [_entry(each, say) for each in sorted(own, key=lambda c: c.level != "unverified")]
    page = "\n".join(parts) + "\n"
    provenance.keep(workspace, page.encode(), Made(floor="unverified"))  # it quotes the agent
    return Attachment(page, f"sources-{task}.html")


def _badge(level: str, say: Voice) -> str:
    return f'<b class="level {level}">{say(level, "page")}</b>'


def _entry(check: Check, say: Voice) -> str:
    said = _quoted(check.sentence or say(check.text), check.text)
    said += f"<small>{escape(check.where)}</small>"
    origin = check.source.removesuffix(f": {check.sql}")
    proof = f"<p><b>{escape(say(check.doubt))}</b></p>" if check.doubt else ""
    proof += f'<p class="from">{escape(say(origin or "No source.", "page"))}</p>'
    proof += f"<code>{escape(check.sql)}</code>" if check.sql else ""
    proof += _quoted(check.evidence, check.found)
    columns = "".join(f"<div>{each}</div>" for each in (_badge(check.level, say), said, proof))
    return f"<article>{columns}</article>"


def _quoted(text: str, figure: str) -> str:
    """A sentence or a Markdown table, as text, with the figure marked."""
    if not text.startswith("|"):
        return f"<p>{_marked(text, figure)}</p>"
    rows, tag = [], "th" if "\n|---" in text else "td"
    for line in (each for each in text.split("\n") if each[:2] == "| "):
        cells = (each.strip().replace("\\|", "|") for each in re.split(r"(?<!\\)\|", line)[1:-1])
        rows.append("".join(f"<{tag}>{_marked(cell, figure)}</{tag}>" for cell in cells))
        tag = "td"
    return f"<table><tr>{'<tr>'.join(rows)}</table>"


def _marked(text: str, figure: str) -> str:
    parts = re.split(rf"(?<![\d.]){re.escape(figure)}(?![.,]?\d)", text) if figure else [text]
    return f"<mark>{escape(figure)}</mark>".join(map(escape, parts))
