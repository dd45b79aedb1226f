"""Type each formula of formulas.txt into a workbook, and compare its stored value with what
LibreOffice calculates from the same file."""

import io
import math
import subprocess
import tempfile
from datetime import date
from pathlib import Path

import openpyxl

from mini_agent.editing.sheets.book import Book, Value
from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.writers.content import CellEdit, Formula

ROWS: list[list[object]] = [
    ["k", "v", "d", "t"],
    ["Tea", 1.005, date(2026, 1, 31), "10"],
    ["tea", 2.675, date(2024, 2, 29), "x"],
    ["Cake", -2.5, date(2026, 12, 31), None],
    ["Bun*", 1234567.891, date(2026, 3, 4), True],
    [None, 0.1, date(2026, 3, 8), " 5"],
]


def typed(formulas: list[str]) -> bytes:
    book = openpyxl.Workbook()
    for row in ROWS:
        book.worksheets[0].append(row)
    for month in (1, 2, 3):
        sheet = book.create_sheet(f"{month}月")
        sheet["B1"], sheet["B2"] = month * 10, month
    book.save(data := io.BytesIO())
    cells = [CellEdit(cell=f"G{n}", value=Formula(formula=f)) for n, f in enumerate(formulas, 1)]
    return edit(data.getvalue(), "Sheet", cells, []).data


def by_libreoffice(data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        openpyxl.load_workbook(io.BytesIO(data)).save(path := Path(folder, "a.xlsx"))  # no values
        profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
        subprocess.run([*command, path], cwd=folder, capture_output=True, check=True)
        return Path(folder, "out", "a.xlsx").read_bytes()


def values(data: bytes, count: int) -> list[Value]:
    page = Book(data).page("Sheet")
    return [page.value(page.cell(row, 6)) for row in range(count)]


def is_same(one: Value, other: Value) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-9)
    return one == other


if __name__ == "__main__":
    formulas = Path(__file__).with_name("formulas.txt").read_text("utf-8").splitlines()
    data = typed(formulas)
    ours, theirs = values(data, len(formulas)), values(by_libreoffice(data), len(formulas))
    for formula, one, other in zip(formulas, ours, theirs, strict=True):
        if not is_same(one, other):
            print(f"{formula}: {one!r}, and in LibreOffice {other!r}")
    print(f"{sum(map(is_same, ours, theirs))} of {len(ours)} agree, {ours.count(None)} are absent")
