"""Build the site into site/, or the folder given.

Source files that the docs link become pages, and <!-- run: STAGE FLAG... --> becomes that demo's
replay. In place of a stage it may name a program in start/. Set SITE_URL to the address
at which the site will be published.
"""

import html
import io
import logging
import re
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import runs
from mkdocs.commands.build import build
from mkdocs.config import load_config
from refresh import language_of
from runs import ROOT

from mini_agent.cli import replay_page
from mini_agent.cli.wire_events import Overhearer
from mini_agent.person.language import voice
from mini_agent.settings import Settings
from mini_agent.terminal.transcript import Transcript

RUN = re.compile(r"<!-- run: (.*?) -->")
CAPTIONS = {
    "en": "Step through this run with **Next**, and watch the messages that each call sends.",
    "zh": "点**下一步**，逐步回放这次运行，看看每次调用都发出了哪些消息。",
}
OUTSIDE = re.compile(r"\]\(\.\./([^)]+)\)")  # a link that leaves docs/
UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"  # source: the chapters quote what matters of it
FOUND_FIRST = "---\nsearch: {boost: 1000}\n---\n"  # as much as a match in a title weighs


def events_of(language: str, name: str, *flags: str) -> str:
    if not name.endswith(".py"):
        done = runs.demo(language, name, "--json", *flags)
        if '"type": "stop"' not in done.stdout:
            raise SystemExit(done.stderr)
        return str(done.stdout)
    voice.chosen = language
    with redirect_stdout(io.StringIO()) as printed:
        events = Overhearer(Transcript(Settings(), "scripted"))
    for request, reply in runs.exchanges(language, name):
        events.sending(request)
        events.received(request, reply)
    return printed.getvalue()


def embedded(language: str, folder: str, mark: re.Match[str]) -> str:
    (run := Path(folder, "run.jsonl")).write_text(events_of(language, *mark[1].split()))
    page = html.escape(replay_page.write(run).read_text(encoding="utf-8")).replace("\n", "&#10;")
    frame = f'<iframe class="run" title="{mark[1]}" sandbox="allow-scripts" srcdoc="{page}">'
    return f"{CAPTIONS[language]}\n\n<div>{frame}</iframe></div>"


def main(target: Path) -> None:
    logging.getLogger("mkdocs").addHandler(logging.StreamHandler())
    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        docs = Path(shutil.copytree(ROOT / "docs", Path(scratch, "docs")))
        course = [page.name.removesuffix(".zh.md") for page in docs.glob("*.zh.md")]
        for page in list(docs.glob("*.md")):
            text = page.read_text(encoding="utf-8")
            for name in OUTSIDE.findall(text):
                source, copy = ROOT / name, docs / "source" / f"{name.replace('.', '-')}.md"
                fenced = f"````{source.suffix[1:]}\n{source.read_text(encoding='utf-8')}````"
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(f"{UNSEARCHED}# {name}\n\n{fenced}\n", encoding="utf-8")
            text = OUTSIDE.sub(lambda link: f"](source/{link[1].replace('.', '-')}.md)", text)
            # The plugin picks the reader's language by itself. A git host needs the suffix.
            text = text.replace(".zh.md", ".md")
            text = RUN.sub(partial(embedded, language_of(page), scratch), text)
            if page.name.partition(".")[0] in course:
                text = FOUND_FIRST + text
            else:  # the Chinese site has it too, where a chapter has no English heading to go to
                chinese = re.sub(rf"\]\(({'|'.join(course)})\.md#[^)]*\)", r"](\1.md)", text)
                page.with_suffix(".zh.md").write_text(chinese, encoding="utf-8")
            page.write_text(text, encoding="utf-8")
        config = load_config(str(ROOT / "mkdocs.yml"), docs_dir=str(docs), site_dir=str(target))
        config.plugins.on_startup(command="build", dirty=False)
        build(config)
    print(f"Built {target}. To read it: python -m http.server -b 127.0.0.1 -d {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else ROOT / "site").resolve())
