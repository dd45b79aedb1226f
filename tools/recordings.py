"""Record demos as SVG pictures of the terminal, and the deck as a PNG, into docs/images/.

The deck needs LibreOffice.
"""

import os
import re
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

import pypdfium2
from diagrams import IMAGES
from PIL import Image
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

COLUMNS = 92
COLOURS = "000000 ff7b72 7ee787 e3b341 79c0ff d2a8ff 56d4dd ffffff"  # ANSI's eight
RGB = [(r, g, b) for r, g, b in map(bytes.fromhex, COLOURS.split())]
THEME = TerminalTheme((90, 90, 90), (255, 255, 255), RGB)  # "dim" is halfway between these two
CAPTIONS = {"en": "scripted model, real tools", "zh": "模型照脚本回答，工具是真的"}


def record(arguments: list[str], folder: str) -> list[Text]:
    env = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
    env |= {"AGENT_HOME": f"{folder}/home", "COLUMNS": str(COLUMNS), "TERM": "xterm"}
    env |= {"FORCE_COLOR": "1", "TTY_INTERACTIVE": "0", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-m", "mini_agent", *arguments]
    shown = subprocess.check_output(
        command, cwd=folder, env=env, stderr=subprocess.STDOUT, text=True
    )
    shown = re.sub(r"\x1b\[\?25[lh]", "", shown.replace(f"{folder}/", ""))
    return list(Text.from_ansi(shown).wrap(Console(), COLUMNS, overflow="fold"))


def draw(title: str, lines: list[Text], target: Path) -> None:
    console, rows = Console(), []
    for number, line in enumerate([Text(title, "bold"), Text(), *lines]):
        spans = []
        for text, style, _ in line.render(console):
            look = style.get_html_style(THEME) if style else ""
            spans.append(
                f'<tspan style="{look.replace("color", "fill", 1)}">{escape(text)}</tspan>'
            )
        rows.append(
            f'<text x="14" y="{26 + 17 * number}" xml:space="preserve">{"".join(spans)}</text>'
        )
    width, height = COLUMNS * 8 + 24, 17 * len(rows) + 26
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
    head += ' font-family="ui-monospace,Menlo,Consolas,monospace" font-size="13" fill="#ddd">'
    back = f'<rect width="{width}" height="{height}" rx="8" fill="#1e1e1e"/>'
    target.write_text("\n".join([head, back, *rows, "</svg>\n"]), encoding="utf-8")


def photograph(deck: Path, target: Path) -> None:
    command = ["soffice", "--headless", "--convert-to", "pdf", "--outdir", str(deck.parent)]
    subprocess.run([*command, deck], check=True, capture_output=True)
    pages = list(pypdfium2.PdfDocument(deck.with_suffix(".pdf")))[:4]
    slides = [page.render(scale=0.55).to_pil() for page in pages]
    width, height = (side + 8 for side in slides[0].size)
    sheet = Image.new("RGB", (2 * width + 8, 2 * height + 8), "#cfd8dc")
    for number, slide in enumerate(slides):
        sheet.paste(slide, (8 + number % 2 * width, 8 + number // 2 * height))
    sheet.save(target, optimize=True)


if __name__ == "__main__":
    for language, caption in CAPTIONS.items():
        for stage in ("v01", "v04", "v09"):
            with tempfile.TemporaryDirectory() as folder:
                arguments = ["demo", "--stage", stage, "--lang", language]
                title = f"$ mini-agent {' '.join(arguments)}    # {caption}"
                draw(title, record(arguments, folder), IMAGES / f"{stage}-{language}.svg")
                for deck in Path(folder).rglob("*.pptx"):
                    photograph(deck, IMAGES / f"deck-{language}.png")
