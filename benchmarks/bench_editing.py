"""Setting one cell of a large workbook, beside openpyxl loading and saving it; and how
recalculation grows with the rows."""

import io
import sys
import tempfile
import time
from pathlib import Path

from bench_documents import measure, write_sales
from xlsxwriter import Workbook

from mini_agent.editing.sheets.workbook_edit import edit
from mini_agent.writers.content import CellEdit

OURS = """import sys
from mini_agent.writers.content import CellEdit
from mini_agent.editing.sheets.workbook_edit import edit
edit(open(sys.argv[1], "rb").read(), None, [CellEdit(cell="F50000", value=1)], [])"""
OPENPYXL = """import io, sys, openpyxl
openpyxl.load_workbook(sys.argv[1]).save(io.BytesIO())"""
FILLED_DOWN = {  # in column B, from row 2
    "a running balance": "=B{above}+A{row}",
    "a running SUM": "=SUM(A$1:A{row})",
    "a share of the total": "=ROUND(A{row}/SUM(A:A),9)",
    "a circular reference": "=B{above}+A{row}",
}


def ledger(name: str, rows: int) -> bytes:
    """With no stored values, which the first edit adds."""
    with Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        page = book.add_worksheet()
        page.write_column("A1", range(1, rows + 1))
        for row in range(2, rows + 1):
            page.write_formula(f"B{row}", FILLED_DOWN[name].format(row=row, above=row - 1))
        if "circular" in name:
            page.write_formula("B1", "=B2")
    return data.getvalue()


def recalculation(name: str, rows: int) -> tuple[float, str]:
    """The seconds that an edit takes which makes every formula stale, and its last note."""
    data = edit(ledger(name, rows), None, [CellEdit(cell="A2", value=3)], []).data
    started = time.process_time()
    notes = edit(data, None, [CellEdit(cell="A2", value=2)], []).notes
    return time.process_time() - started, notes[-1]


if __name__ == "__main__":
    for name in FILLED_DOWN:
        (few, _), (many, note) = recalculation(name, 3_000), recalculation(name, 30_000)
        print(f"{name}: {few:.2f} s, then {many:.1f} s: {many / few:.1f} times. {note[-60:]}")
    with tempfile.TemporaryDirectory() as folder:
        write_sales(path := Path(folder, "sales.xlsx"), 100_000)
        for name, program in {"our editor": OURS, "openpyxl": OPENPYXL}.items():
            seconds, megabytes, said = measure([sys.executable, "-c", program, str(path)], runs=3)
            print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB {said}")
