"""Querying a large workbook beside merely reading it, and files built to exhaust the machine.

Each case is a fresh process, so no cache helps. Memory is the peak of its largest process.
"""

import datetime
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import xlsxwriter

READ = """import sys, python_calamine
python_calamine.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).to_python()"""
QUERY = "SELECT region, sum(amount) FROM sales GROUP BY 1"
COMMAND = [sys.executable, "-m", "mini_agent"]


def measure(command: list[str], runs: int = 5) -> tuple[float, float, str]:
    """The median seconds, the peak megabytes and the first line printed."""
    times, peak = [], 0.0
    for _ in range(runs):
        with tempfile.TemporaryFile("w+") as log:
            started = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log)
            peak = max(peak, os.wait4(process.pid, 0)[2].ru_maxrss / 1024)
            times.append(time.perf_counter() - started)
            log.seek(0)
            said = log.readline().strip()
    return statistics.median(times), peak, said


def write_sales(path: Path, rows: int) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "region", "customer", "date", "quantity", "amount"])
        for n in range(1, rows + 1):
            day = datetime.date(2026, 1 + n % 12, 1 + n % 28)
            sheet.write_row(n, 0, [f"{n:07}", f"R{n % 7}", f"Shop {n % 999}", day, n % 13, n / 8])


def write_inputs(folder: Path) -> None:
    for rows in (10_000, 30_000, 100_000):
        (folder / str(rows)).mkdir()
        write_sales(folder / str(rows) / "sales.xlsx", rows)
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/workbook.xml", "w", force_zip64=True) as part,
    ):
        for _ in range(2048):
            part.write(bytes(1024**2))
    with xlsxwriter.Workbook(folder / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    (folder / "cut.xlsx").write_bytes((folder / "100000/sales.xlsx").read_bytes()[:1_000_000])


def main(folder: Path) -> None:
    # In another process: a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, str(folder)], check=True)
    for rows in (10_000, 30_000, 100_000):
        path = str(folder / str(rows) / "sales.xlsx")
        floor, _, _ = measure([sys.executable, "-c", READ, path])
        seconds, peak, said = measure([*COMMAND, "query", QUERY, path])
        assert said.startswith("| region"), said
        ratio = f"{seconds / floor:.1f} times calamine's {floor:.2f} s"
        print(f"{rows:>7,} rows: {seconds:.2f} s ({ratio}), {peak:.0f} MB")
    for name in ("bomb.xlsx", "far.xlsx", "cut.xlsx"):
        seconds, peak, said = measure([*COMMAND, "parse", str(folder / name)])
        print(f"{name}: {seconds:.2f} s, {peak:.0f} MB: {said[:90]}")


if __name__ == "__main__":
    if sys.argv[1:]:
        write_inputs(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
