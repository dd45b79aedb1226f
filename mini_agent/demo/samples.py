"""The folder that the demo works on. Its figures are made up."""

import io
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
SALES = [  # lines A, B and C, January to June
    (128_400, 86_200, 41_500),
    (96_750, 71_900, 38_200),
    (142_300, 93_450, 52_800),
    (151_900, 90_100, 58_650),
    (160_250, 97_800, None),
    (174_600, 104_350, None),
]
LATE = (63_400, 71_250)  # line C, May and June


class Words(NamedTuple):
    workbook: str
    sheet: str
    title: str
    header: list[str]
    months: list[str]
    report: str
    report_text: str
    locked: str
    export: str
    export_header: str
    encoding: str


LANGUAGES = {
    "zh": Words(
        workbook="上半年销售.xlsx",
        sheet="销售",
        title="2026年上半年销售额（单位：元）",
        header=["月份", "A线", "B线", "C线"],
        months=[f"{month}月" for month in range(1, 7)],
        report="去年半年度汇报.docx",
        report_text="# 2025年半年度经营汇报\n\n## 汇报结构\n\n- 总体情况\n- 各产品线销售额与占比\n"
        "- 月度走势\n- 数据来源与待确认事项\n\n## 说明\n\nC线经由经销商销售，数据通常晚到。",
        locked="财务底稿.xlsx",
        export="导出/经销商0703.csv",
        export_header="产品线,月份,销售额",
        encoding="gbk",  # as Excel saves it on a Chinese Windows
    ),
    "en": Words(
        workbook="h1_sales.xlsx",
        sheet="Sales",
        title="Sales, January to June 2026 (USD)",
        header=["Month", "Line A", "Line B", "Line C"],
        months=["Jan", "Feb", "Mar", "Apr", "May", "Jun"],
        report="last_year_report.docx",
        report_text="# Half-year report 2025\n\n## Contents\n\n- Summary\n"
        "- Sales and share by line\n- Monthly trend\n- Sources and open items\n\n## Notes\n\n"
        "Line C is sold through resellers, whose figures often come late.",
        locked="finance_locked.xlsx",
        export="exports/resellers_0703.csv",
        export_header="Line,Month,Sales",
        encoding="utf-8-sig",
    ),
}


def write(folder: Path, language: str) -> None:
    """Write the samples unless the workbook is there, and never over a file."""
    from mini_agent.writers import docx

    words = LANGUAGES[language]
    if (folder / words.workbook).exists():
        return
    late = zip(words.months[-2:], LATE, strict=True)
    lines = [f'{words.header[3]},{month},"{amount:,}"' for month, amount in late]
    files = {
        words.report: docx.write(words.report_text, []),
        words.locked: (HERE / "locked.xlsx").read_bytes(),  # its password is "demo"
        words.export: "\r\n".join([words.export_header, *lines, ""]).encode(words.encoding),
        ".env": b"ERP_PASSWORD=not-a-real-secret\n",
        words.workbook: _workbook(words),
    }
    add(folder, files)


def add(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def _workbook(words: Words) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(words.sheet), book.add_format({"bold": True})
        sheet.set_column(0, 3, 14, book.add_format({"num_format": "#,##0"}))
        sheet.merge_range("A1:D1", words.title, bold)
        sheet.write_row(1, 0, words.header, bold)
        for row, (month, amounts) in enumerate(zip(words.months, SALES, strict=True), 2):
            sheet.write_row(row, 0, [month, *amounts])
    return data.getvalue()
