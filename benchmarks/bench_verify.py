"""How many wrong figures does v09 flag, and how many right ones?

Each report is written from a generated sheet and three real queries over it. A quarter of its
figures are made wrong. The reader, the SQL and the matching are the ones that the stage uses,
called in this process. Run: python benchmarks/bench_verify.py
"""

import csv
import io
import random
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mini_agent.checking import figures, matcher
from mini_agent.checking.facts import Shown
from mini_agent.documents import file_reader, formats
from mini_agent.tables import sql

REPORTS, CLAIMS = 1000, 16
FIRST_SEED = 1000  # the matching was tuned on lower seeds
MISTAKES = ("swapped digits", "wrong sum", "wrong unit", "invented number")
QUERIES = (
    "SELECT sum(sales), avg(sales), sum(cost), sum(sales - cost), sum(units) FROM data",
    "SELECT region, sum(sales), sum(units) FROM data GROUP BY region",
    "SELECT round(100 * sum(sales) / (SELECT sum(sales) FROM data), 2) FROM data GROUP BY region",
)
UNITS = {
    "en": {"k": 1e3, " thousand": 1e3, "M": 1e6, " million": 1e6, " billion": 1e9},
    "zh": {"万": 1e4, "亿": 1e8},
}
SENTENCES = {
    "en": (
        "{n}. In 2026 the region reached {x} (see page {page}).",
        "- By 30 June it stood at {x}, as row {page} of sales_2026.xlsx shows.",
        "Order INV-20{page} aside, Q2 came to {x}.",
        "| North | {x} |",
    ),
    "zh": (
        "{n}、2026年上半年该地区达到{x}（见第{page}页）。",
        "- 截至6月30日为{x}，详见 销售0703.xlsx。",
        "不计订单INV-20{page}，Q2合计{x}。",
        "| 华北 | {x} |",
    ),
}


def make_source(rng: random.Random) -> tuple[list[list[Any]], bytes]:
    """From 30 to 600 cells, with amounts of one magnitude, as in a real sheet."""
    size, places, rows = 10 ** rng.uniform(3, 7), rng.choice([0, 2]), []
    for number in range(rng.randint(6, 120)):
        sales = round(size * rng.lognormvariate(0, 0.6), places)
        cost = round(sales * rng.uniform(0.5, 0.9), places)
        day = f"2026-{rng.randint(1, 6):02}-{rng.randint(1, 28):02}"
        rows.append([day, "NSEWC"[number % 5], sales, cost, rng.randint(5, 900)])
    csv.writer(text := io.StringIO()).writerows(
        [["day", "region", "sales", "cost", "units"], *rows]
    )
    return rows, text.getvalue().encode()


def write(rng: random.Random, value: float, kind: str, language: str, shift: float = 1) -> str:
    """A value as a report might give it. `shift` puts it in the wrong unit."""
    if kind == "share":
        return f"{value * shift:.{rng.choice([0, 1, 1, 2])}f}%"
    money = "{}" if kind == "count" else "${}" if language == "en" else "{}元"
    units = [unit for unit in UNITS[language].items() if 1 <= value * shift / unit[1] < 10_000]
    style = rng.choice(["exact", "exact", "whole", "unit", "unit", "rounded"])
    if style == "unit" and units:
        name, scale = rng.choice(units)
        return money.format(f"{value * shift / scale:,.{rng.choice([0, 1, 1, 2])}f}{name}")
    if style == "rounded":
        hedge = rng.choice(["about " if language == "en" else "约"] * 3 + [""])
        rounded = float(f"{value * shift:.{rng.choice([2, 3, 4])}g}")
        return hedge + money.format(f"{rounded:,.0f}")
    places = 2 if style == "exact" and value % 1 else 0
    return money.format(f"{value * shift:{rng.choice([',', ',', ''])}.{places}f}")


def spoil(rng: random.Random, mistake: str, value: float, kind: str, language: str) -> str:
    if mistake == "wrong unit":
        shifts = [0.01, 100] if kind == "share" else [1e-3, 1e3] if language == "en" else [0.1, 1e4]
        return write(rng, value, kind, language, rng.choice(shifts))
    if mistake == "wrong sum":  # a row left out or counted twice
        error = rng.choice([-1, 1]) * rng.uniform(0.01, 0.2)
        return write(rng, value * (1 + error), kind, language)
    if mistake == "invented number":
        return write(rng, value * rng.uniform(0.4, 2), kind, language)
    text = write(rng, value, kind, language)
    pairs = [
        i for i in range(len(text) - 1) if text[i : i + 2].isdigit() and text[i] != text[i + 1]
    ]
    if not pairs:
        return ""
    i = rng.choice(pairs)
    return text[:i] + text[i + 1] + text[i] + text[i + 2 :]


def stands_for(figure: figures.Figure, value: float) -> bool:
    return figure.span[0] <= value / figure.factor <= figure.span[1]


def trial(seed: int) -> Iterator[tuple[str, str, bool]]:
    """For each figure in one report: what was done to it, its precision, and the verdict."""
    rng, language = random.Random(seed), ("en", "zh")[seed % 2]
    rows, data = make_source(rng)
    parsed = file_reader.present(formats.read("data.csv", data), [])
    loaded = {"data.csv": file_reader.load("data.csv", data)}
    results = [sql.run(loaded, each).rows for each in QUERIES]
    totals, regions, shares = (each[1:] for each in results)
    shown = [Shown(["data.csv"], parsed)]
    for query, result in zip(QUERIES, results, strict=True):
        shown.insert(0, Shown(["data.csv"], file_reader.preview(result), query))
    sums = [(value, "money") for value in [*totals[0][:4], *(row[1] for row in regions)]]
    sums += [(totals[0][4], "count"), *((row[2], "count") for row in regions)]
    cells = [(row[2], "money") for row in rng.sample(rows, 6)]
    cells += [(row[4], "count") for row in rng.sample(rows, 2)]
    facts = sums + cells + [(row[0], "share") for row in shares]
    for number in range(1, CLAIMS + 1):
        mistake = rng.choice(MISTAKES) if rng.random() < 0.25 else "right"
        value, kind = rng.choice(sums if mistake == "wrong sum" else facts)
        if mistake == "right":
            text = write(rng, value, kind, language)
        elif not (text := spoil(rng, mistake, value, kind, language)):
            continue
        elif (own := figures.find(text)) and all(stands_for(each, value) for each in own):
            continue  # rounding hid the mistake, so the figure is true as written
        line = rng.choice(SENTENCES[language]).format(n=number, x=text, page=rng.randint(1, 99))
        digits = len("".join(filter(str.isdigit, text)).strip("0"))
        precision = "3 digits or more" if digits >= 3 else "1 or 2 digits"
        yield mistake, precision, is_flagged(line, shown)


def is_flagged(text: str, shown: list[Shown]) -> bool:
    checks = matcher.checks(shown, "", [], figures.find(text))
    return any(each.level == "unverified" for each in checks)


def chance(seed: int) -> Iterator[tuple[str, bool]]:
    """Whether a random number passes after a table of 30 rows: alone, and beside its real ones."""
    rng = random.Random(seed)
    rows = [
        [f"Depot {n}", rng.randint(20_000, 80_000), rng.randint(9_000, 20_000)] for n in range(30)
    ]
    shown = [Shown(["t.md"], file_reader.preview([["depot", "sales", "wages"], *rows]))]
    amount, share = rng.randint(9_000, 160_000), rng.uniform(1, 100)
    for text in (f"{amount:,}", f"${amount // 1000}k", f"{share:.1f}%", f"{share:.0f}%"):
        shape = re.sub(r"^\d+(?=[.%])|(?<=\$)\d+", "NN", re.sub(r"\d+,\d+", "NN,NNN", text))
        for count in (0, 2, 4, 16):
            real = ", ".join(f"{rng.choice(row[1:]):,}" for row in rng.sample(rows, count))
            line = f"They had {real}, which is {text}."
            yield f"{re.sub('[0-9]', 'N', shape)} beside {count}", not is_flagged(line, shown)


def main() -> None:
    seen, flagged = Counter[str](), Counter[str]()
    for seed in range(FIRST_SEED, FIRST_SEED + REPORTS):
        for mistake, precision, was_flagged in trial(seed):
            groups = [mistake] if mistake == "right" else [mistake, "wrong", f"wrong, {precision}"]
            seen.update(groups)
            flagged.update(groups if was_flagged else [])
    print(f"{REPORTS} reports, half in English and half in Chinese")
    for group in ("right", "wrong", *MISTAKES, "wrong, 3 digits or more", "wrong, 1 or 2 digits"):
        share = flagged[group] / seen[group]
        print(f"{group:24} {flagged[group]:5} of {seen[group]:5} flagged  {share:6.1%}")
    passed = Counter[str]()
    for seed in range(REPORTS):
        passed.update({kind: int(has_passed) for kind, has_passed in chance(seed)})
    for kind, count in passed.items():
        print(f"a random {kind:18} passes {count / REPORTS:6.1%}")


if __name__ == "__main__":
    main()
