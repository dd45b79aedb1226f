"""Made-up files for the demos that do not use the usual samples. A script names them: "props"."""

import io
from collections.abc import Callable
from itertools import product

from mini_agent.demo import contracts


def budget(language: str) -> dict[str, bytes]:
    """Somebody else's workbook, with their own look, totals and chart."""
    import xlsxwriter

    words = {
        "en": "Budget Dept Budget Actual Sales IT Legal Total",
        "zh": "预算 部门 预算 实际 销售 信息 法务 合计",
    }
    name, *header, first, second, third, total = words[language].split()
    rows = [(first, 120_000, 131_450), (second, 80_000, 76_200), (third, 30_000, 41_020)]
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet, money = book.add_worksheet(name), {"num_format": "#,##0"}
        head = {"bold": True, "font_color": "white", "bg_color": "#6A3D9A", "align": "center"}
        last = book.add_format(money | {"bold": True, "top": 1})
        sheet.set_column(0, 2, 14)
        sheet.write_row(0, 0, header, book.add_format(head))
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, row, book.add_format(money))
        sheet.write(4, 0, total, last)
        chart = book.add_chart({"type": "column"})
        for column, letter, colour in ((1, "B", "#CAB2D6"), (2, "C", "#6A3D9A")):
            value = sum(int(row[column]) for row in rows)
            sheet.write_formula(4, column, f"=SUM({letter}2:{letter}4)", last, value)
            series = {"name": [name, 0, column], "categories": [name, 1, 0, 3, 0]}
            figures = {"values": [name, 1, column, 3, column], "fill": {"color": colour}}
            chart.add_series(series | figures)
        sheet.insert_chart("A7", chart)
    return {f"{name}.xlsx": data.getvalue()}


def shops(language: str) -> dict[str, bytes]:
    """Three months' exports from the tills of six shops. The last has a new kind of row."""
    words = {
        "en": "sales date,shop,kind,amount sale refund chargeback Ash Bay Cove Dale Elm Ford",
        "zh": "流水 日期,门店,类型,金额 销售 退款 拒付 东城 西城 南湖 北站 江滨 山前",
    }
    name, header, sale, refund, chargeback, *names = words[language].split()
    files = {}
    for month in (4, 5, 6):
        lines = [header]
        for day, (place, shop) in product((3, 10, 17, 24), enumerate(names)):
            amount = 1_200 + (day * 431 + place * 977 + month * 613) % 3_000
            lines.append(f"2026-{month:02}-{day:02},{shop},{sale},{amount}")
            if day == 17:
                lines.append(f"2026-{month:02}-{day:02},{shop},{refund},{amount // 9}")
        if month == 6:
            lines.append(f"2026-06-28,{names[1]},{chargeback},940")
        files[f"2026-{month:02}/{name}.csv"] = "\n".join([*lines, ""]).encode("utf-8-sig")
    return files


PROPS: dict[str, Callable[[str], dict[str, bytes]]] = {
    "budget": budget,
    "contracts": contracts.files,
    "shops": shops,
}
