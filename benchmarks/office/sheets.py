"""Ten tasks on spreadsheets: look up, total, join, clean, and edit a workbook."""

from random import Random

from office.case import Case, amounts, as_csv, as_xlsx, do, table
from office.easy import lookup


def from_sql(
    prompt: str, files: dict[str, bytes], path: str, sql: str, rows: list[tuple[str, int]]
) -> Case:
    write = do("write_xlsx", path=path, paths=list(files), sheets=[{"name": "Result", "sql": sql}])
    return Case(prompt, files, [table(path, rows)], [write])


def second_sheet_en(rng: Random) -> Case:
    values = amounts(rng, 8)
    teams = ["Sales", "Legal", "Design", "Support"]
    plan, actual = (
        [[f"{title}, 2026"], [], ["Team", "Travel"], *zip(teams, part, strict=True)]
        for title, part in (("Plan", values[:4]), ("Actual", values[4:]))
    )
    files = {"costs.xlsx": as_xlsx(Plan=plan, Actual=actual)}
    return lookup("What did Design actually spend on travel?", files, values[6], values)


def long_list_zh(rng: Random) -> Case:
    values = amounts(rng, 3000)
    rows = [["单号", "金额"], *((f"D{n:05}", value) for n, value in enumerate(values))]
    return lookup(
        "单号 D02718 的金额是多少？", {"订单.csv": as_csv(rows, "gbk")}, values[2718], values
    )


def total_row_zh(rng: Random) -> Case:
    values = amounts(rng, 20)
    rows = [
        ["部门", "金额"],
        *zip(["研发", "市场"] * 10, values, strict=True),
        ["合计", sum(values)],
    ]
    files = {"报销.xlsx": as_xlsx(明细=rows)}
    return lookup("报销.xlsx 里研发部门一共报销了多少？", files, sum(values[::2]), [])


def by_region_zh(rng: Random) -> Case:
    values, regions = amounts(rng, 60), ["华东", "华南", "华北"]
    files = {"销售.csv": as_csv([["地区", "销售额"], *zip(regions * 20, values, strict=True)])}
    totals = [(region, sum(values[n::3])) for n, region in enumerate(regions)]
    sql = "SELECT 地区, sum(销售额) AS 销售额 FROM 销售 GROUP BY 1"
    return from_sql("按地区汇总销售额，写到 汇总.xlsx。", files, "汇总.xlsx", sql, totals)


def join_prices_en(rng: Random) -> Case:
    prices, counts = amounts(rng, 3), [rng.randint(1, 9) for _ in range(12)]
    files = {
        "prices.csv": as_csv([["sku", "price"], *zip("XYZ", prices, strict=True)]),
        "orders.csv": as_csv([["sku", "quantity"], *zip("XYZ" * 4, counts, strict=True)]),
    }
    value = sum(count * prices[n % 3] for n, count in enumerate(counts))
    return lookup("What are all the orders worth, at the listed prices?", files, value, [])


def join_unpaid_zh(rng: Random) -> Case:
    bills = list(zip("ABCDEFGHIJKL", amounts(rng, 12), strict=True))
    files = {
        "账单.xlsx": as_xlsx(账单=[["客户", "金额"], *bills]),
        "回款.csv": as_csv([["客户", "金额"], *bills[:7]]),
    }
    sql = "SELECT * FROM 账单 WHERE 客户 NOT IN (SELECT 客户 FROM 回款)"
    prompt = "对照账单和回款，把还没付款的客户和金额列到 欠款.xlsx。"
    return from_sql(prompt, files, "欠款.xlsx", sql, bills[7:])


def duplicates_zh(rng: Random) -> Case:
    rows = list(zip("甲乙丙丁戊己", amounts(rng, 6), strict=True))
    files = {"名单.csv": as_csv([["门店", "金额"], *rows, *rows[1:4]])}
    prompt = "名单.csv 里有重复的行，去重后存成 去重.xlsx。"
    return from_sql(prompt, files, "去重.xlsx", "SELECT DISTINCT * FROM 名单", rows)


def messy_names_en(rng: Random) -> Case:
    values, names = amounts(rng, 6), ["north", "SOUTH", "North ", " south", "NORTH", "South"]
    rows = [["region", "amount"], *((n, f"${v:,}") for n, v in zip(names, values, strict=True))]
    prompt = "Total export.csv by region in clean.xlsx. Write the regions in capitals, unpadded."
    sql = "SELECT upper(trim(region)) AS region, sum(amount) AS amount FROM export GROUP BY 1"
    totals = [("NORTH", sum(values[::2])), ("SOUTH", sum(values[1::2]))]
    return from_sql(prompt, {"export.csv": as_csv(rows)}, "clean.xlsx", sql, totals)


def change_cell_en(rng: Random) -> Case:
    rent, power, water, new = amounts(rng, 4)
    rows = [("Rent", rent), ("Power", power), ("Water", water)]
    return Case(
        f"In budget.xlsx, set Power to {new}. Leave the rest as it is.",
        {"budget.xlsx": as_xlsx(Budget=[["Item", "Amount"], *rows])},
        [table("budget.xlsx", [rows[0], ("Power", new), rows[2]])],
        [do("edit_xlsx", path="budget.xlsx", cells=[{"cell": "B3", "value": new}])],
    )


def append_row_zh(rng: Random) -> Case:
    rows = list(zip(["一月", "二月", "三月", "四月"], amounts(rng, 4), strict=True))
    return Case(
        f"在 台账.xlsx 末尾加一行：四月，{rows[3][1]}。",
        {"台账.xlsx": as_xlsx(台账=[["月份", "收入"], *rows[:3]])},
        [table("台账.xlsx", rows)],
        [do("edit_xlsx", path="台账.xlsx", append=rows[3:])],
    )


TUNING = [second_sheet_en, total_row_zh, join_prices_en, duplicates_zh, change_cell_en]
HELD_OUT = [long_list_zh, by_region_zh, join_unpaid_zh, messy_names_en, append_row_zh]
