"""The docs cannot drift: their quotations are rebuilt, their links followed, their commands run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import refresh
from support import ROOT, environment

from mini_agent.cli.stages import SHELLS, STAGES

LESSONS = ["start", "v02-events", *sorted(STAGES | SHELLS)]
CHAPTERS = [f"docs/{name}" for name in ("index", "setup", *LESSONS, "evaluation", "onward")]
PAIRS = [("README.md", "README.zh-CN.md"), *((f"{n}.md", f"{n}.zh.md") for n in CHAPTERS)]
COMMANDS = re.compile(
    r"(?:<!-- (fails|not run)[^\n]*-->\n)?```sh\n(.*?)```\n"
    r"(?:(?:(?!```|\n#).)*<!-- typed -->\n```text\n(.*?)```)?",
    re.DOTALL,
)
SAME = {"demo-en": "demo", "zh": "en", " --lang en": "", "上半年销售": "h1_sales"}
SAME |= {"DEEPSEEK_": "OPENAI_", "deepseek:deepseek-flash": "gpt-6-luna"}


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.slow
def test_quotations_and_line_counts_are_fresh():
    for page in refresh.PAGES:
        text = read(page)  # argparse wraps its help differently in each Python
        fresh = refresh.refreshed(text, refresh.language_of(page))
        assert fresh.split() == text.split(), f"{page.name}: run `make refresh`"
    for module in (STAGES | SHELLS).values():
        assert all(f"{module}.py` |" in read(readme) for readme in PAIRS[0])


def test_quotations_of_code_are_fresh():
    """The part of the test above that needs no demo to run."""
    for page in refresh.PAGES:
        text = read(page)
        assert text.count("```python") == len(re.findall("<!-- (code|job): ", text)), page.name
        for block in refresh.BLOCK.finditer(text):
            if block[2] == "code":
                assert refresh.refreshed(block[0]) == block[0], f"{page.name}: run `make refresh`"


@pytest.mark.parametrize("source", refresh.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(source):
    prose = re.sub(r"```.*?```", "", read(source), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        assert (target := source.parent / path if path else source).exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def outline(name):
    """What both languages must share: sections, snippets, pictures, and commands."""
    text = read(name)
    commands = "".join(lines for _, lines, _ in COMMANDS.findall(text))
    for theirs, ours in SAME.items():
        commands = commands.replace(theirs, ours)
    return (
        re.findall(r"^#+ ", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE),
        [
            (kind, what if kind == "code" else what[:3])
            for _, kind, what, _ in refresh.BLOCK.findall(text)
        ],
        re.findall(r"<!-- run: .*|<details", text),
        re.findall(r"images/([a-z\d]+)", text),
        re.sub(r"""'.*'|".*"| +#.*""", "", commands).split(),
    )


@pytest.mark.parametrize(("english", "chinese"), PAIRS)
def test_both_languages_say_the_same(english, chinese):
    assert outline(english) == outline(chinese)


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash and make")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "README.md" else pytest.mark.slow)
        for name in (str(page.relative_to(ROOT)) for page in refresh.PAGES)
        if "```sh" in read(name)
    ],
)
def test_every_keyless_command_works(name, tmp_path):
    """Each page from its top, in a folder that is like a fresh clone after `make setup`."""
    for path in [
        *ROOT.glob("v??_*.py"),
        *(ROOT / n for n in ("further", "exercises", "start", "Makefile")),
    ]:
        (tmp_path / path.name).symlink_to(path)
    tools = Path(sys.executable).parent
    env = environment(AGENT_HOME=str(tmp_path / "home"), PATH=f"{tools}:{os.environ['PATH']}")
    make = f'make() {{ command make BIN="{tools}" -o .venv/base -o .venv/tutorial "$@"; }}'
    for mark, lines, typed in COMMANDS.findall(read(name)):
        if mark != "not run":
            command = ["bash", "-ec", f"{make}\n{lines}"]
            options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
            done = subprocess.run(command, input=typed, timeout=300, **options)
            said = f"{lines}{done.stdout}{done.stderr}"
            assert done.returncode in ((1, 2) if mark else (0,)), said
            assert "Traceback" not in said and "Not sent" not in said, said
            assert "make exercise" not in lines or "1 failed" in said, said
