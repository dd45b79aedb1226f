"""Build the site into site/, or the folder given. Source files that the docs link become pages."""

import logging
import re
import shutil
import sys
import tempfile
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config

ROOT = Path(__file__).parent.parent
OUTSIDE = re.compile(r"\]\(\.\./([^)]+)\)")  # a link that leaves docs/


def main(target: Path) -> None:
    logging.getLogger("mkdocs").addHandler(logging.StreamHandler())
    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        docs = Path(shutil.copytree(ROOT / "docs", Path(scratch, "docs")))
        for page in list(docs.glob("*.md")):
            text = page.read_text(encoding="utf-8")
            for name in OUTSIDE.findall(text):
                source, copy = ROOT / name, docs / "source" / f"{name.replace('.', '-')}.md"
                fenced = f"````{source.suffix[1:]}\n{source.read_text(encoding='utf-8')}````"
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(f"# {name}\n\n{fenced}\n", encoding="utf-8")
            text = OUTSIDE.sub(lambda link: f"](source/{link[1].replace('.', '-')}.md)", text)
            # The plugin picks the reader's language by itself. A git host needs the suffix.
            page.write_text(text.replace(".zh.md", ".md"), encoding="utf-8")
        config = load_config(str(ROOT / "mkdocs.yml"), docs_dir=str(docs), site_dir=str(target))
        config.plugins.on_startup(command="build", dirty=False)
        build(config)
    print(f"Built {target}. To read it: python -m http.server -b 127.0.0.1 -d {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else ROOT / "site").resolve())
