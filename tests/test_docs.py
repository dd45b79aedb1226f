"""The docs quote the source, so they are checked against it."""

import re

import pytest
from support import ROOT

from mini_agent.cli import SHELLS, STAGES

FILES = STAGES | SHELLS
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("stage", FILES)
def test_snippets_and_line_counts_match_the_source(stage):
    source = (ROOT / f"{FILES[stage]}.py").read_text(encoding="utf-8")
    chapter = (ROOT / f"docs/{stage}.md").read_text(encoding="utf-8")
    snippets = re.findall(r"```python\n(.*?)```", chapter, re.DOTALL)
    assert snippets and all(snippet in source for snippet in snippets)
    row = f"| `{FILES[stage]}.py` | {len(source.splitlines())} |"
    for readme in ROOT.glob("README*.md"):
        assert row in readme.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
