"""A long CSV file is loaded in pieces, and must come out as it would in one go."""

import csv
import io
import random

import pytest

from mini_agent.documents import formats
from mini_agent.tables import loader, long, pieces, sql

CELLS = {
    "id": lambda r, n: f"{n:06}",
    "name": lambda r, n: r.choice(["North", "Süd", "a, b", "", "东"]),
    "day": lambda r, n: f"2026-{r.randint(1, 12):02}-{r.randint(1, 28):02}",
    "when": lambda r, n: f"{r.randint(1, 28)}/{r.randint(1, 12)}/2026",
    "count": lambda r, n: str(r.randint(-5, 99)),
    "amount": lambda r, n: f"{r.uniform(0, 9999):,.2f}",
    "weight": lambda r, n: str(r.randint(0, 9999) / 8),
    "price": lambda r, n: f"${r.uniform(0, 99):.2f}",
}


def table(r):
    names = r.sample(list(CELLS), r.randint(2, 6))
    rows = [[CELLS[name](r, n) for name in names] for n in range(r.randint(900, 1400))]
    for _ in range(r.choice([0, 0, 1, 3])):
        r.choice(rows)[r.randrange(len(names))] = r.choice(["", "n/a", "Total", "(5)", "007"])
    above = r.choice([[], [], [["Export of 2026"], []]])
    below = r.choice([[], [], [["Total"] + ["9"] * (len(names) - 1)], [[], ["End of report"]]])
    csv.writer(text := io.StringIO(), delimiter=r.choice(",;\t")).writerows(
        [*above, names, *rows, *below]
    )
    return text.getvalue().encode(r.choice(["utf-8", "utf-8-sig"]))


@pytest.mark.slow
def test_both_ways_agree(monkeypatch):
    monkeypatch.setattr(long, "LONG", 0)
    monkeypatch.setattr(pieces, "PIECE", 3000)
    quick = 0
    for seed in range(40):
        if loaded := long.load(data := table(random.Random(seed))):
            usual = loader.database_of(formats.grids("a.csv", data))
            got, expected = (
                sql.run({"a.csv": x}, "SELECT rowid, * FROM a") for x in (loaded, usual)
            )
            assert got == expected, seed
            quick += 1
    assert quick > 15
