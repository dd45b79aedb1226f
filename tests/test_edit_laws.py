"""Random edits to generated workbooks. Removed text is in no part of the file, and a formula that
was not edited reads the same cells. Each cell holds something unique, by which it is known."""

import random
import re
import shutil
import subprocess
from itertools import count

import pytest
from openpyxl.utils import get_column_letter
from test_edit_tables import after, holding, made
from test_edit_xlsx import opened

from mini_agent.errors import UserError

REFERENCE = re.compile(r"(S!)?(\$?[A-Z]\$?\d+(?::\$?[A-Z]\$?\d+)?)")


def generated(rng):
    """A table with a formula in each row and a total, a chart, and formulas on another sheet."""
    last = rng.randint(4, 9)
    unique = iter(rng.sample(range(700_000, 800_000), 3 * last))
    rows = [["name", "cost", "extra", "both"]]
    for n in range(2, last + 1):
        rows.append([f"who{next(unique)}x", next(unique), next(unique) + 0.5, f"=B{n}+$C{n}"])
    rows.append(["Total", f"=SUM(B2:B{last})", f"=SUM(C$2:C${last})"])

    def extra(book, page):
        chart = book.add_chart({"type": "line"})
        chart.add_series({"categories": f"=S!$A$2:$A${last}", "values": f"=S!$B$2:$B${last}"})
        page.insert_chart("J1", chart)
        page.write_comment(row := rng.randrange(1, last), 0, "note")
        other = book.add_worksheet("T")
        other.write_column("A1", [f"=S!$B${row + 1}*2", f"=MAX(S!B2:C{last})"])

    return made(rows, extra)


def random_step(rng, data, fresh):
    page = opened(data)["S"]
    last = next(row[0].row for row in page if "Total" in [cell.value for cell in row]) - 1
    row, new = rng.randint(2, last), [f"who{next(fresh)}x", next(fresh), next(fresh)]
    when, column = "MOD(B2,3)=0", get_column_letter(rng.randint(5, 7))
    return rng.choice(
        [
            {"do": "delete", "range": f"{row}:{row}"},
            {"do": "delete", "range": f"2:{last + 1}", "when": when},
            {"do": "insert", "range": f"{row}:{row}", "rows": [new]},
            {"do": "extend", "range": f"{last + 1}:{last + 1}", "rows": [new]},
            {"do": "sort", "range": "A:G", "by": rng.choice(["A", "B desc", "C"])},
            {"do": "set", "range": f"A{row}", "rows": [new[:1]]},
            {"do": "set", "range": f"A2:A{last}", "rows": [new[:1]], "when": when},
            {"do": rng.choice(["insert", "delete"]), "range": rng.choice([column, "D"])},
        ]
    )


def survey(data):
    """The typed cells, and for each formula those that it reads. A formula is known by its form
    and the figure in its row."""
    book, typed, reads = opened(data), set(), {}
    for page in book:
        for cell in (cell for row in page for cell in row if cell.value is not None):
            if cell.data_type != "f":
                typed.add(cell.value)
                continue
            read = set()
            for _, area in REFERENCE.findall(cell.value):
                area = area.replace("$", "")
                block = book["S"][area if ":" in area else f"{area}:{area}"]
                read |= {each.value for row in block for each in row} - {None}
            figure = page.cell(cell.row, 2).value
            form = re.sub(r"\d+", "", cell.value)
            reads[form, figure if isinstance(figure, int) else None] = read
    return typed, reads


def edits(seed):
    """Each step that is accepted, with the file before and after it."""
    rng, fresh = random.Random(seed), count(20_000_000)
    data = generated(rng)
    for _ in range(5):
        try:
            result = after(data, step := random_step(rng, data, fresh))
        except UserError as error:
            assert "#REF!" in str(error)
            continue
        yield step, data, result
        data = result


@pytest.mark.parametrize("seed", range(12))
def test_removed_text_is_gone_and_formulas_read_the_same_cells(seed):
    done = list(edits(seed))
    assert done
    for step, old, new in done:
        (typed, reads), (typed_now, reads_now) = survey(old), survey(new)
        removed, added = typed - typed_now, typed_now - typed
        for text in (each for each in removed if str(each).startswith("who")):
            assert holding(new, text) == [], step
        assert step["do"] == "delete" or reads.keys() <= reads_now.keys(), step
        for formula in reads.keys() & reads_now.keys():
            assert reads_now[formula] - added == reads[formula] - removed, step
        costs = {cell.value for cell in opened(new)["S"]["B"] if isinstance(cell.value, int)}
        assert reads_now["=SUM(B:B)", None] == costs, step


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_calculates_the_same_values(tmp_path):
    ours = {f"{seed}.xlsx": list(edits(seed))[-1][2] for seed in range(100, 140)}
    for name, data in ours.items():
        opened(data).save(tmp_path / name)  # which leaves out every stored value
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", *ours]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600, capture_output=True)
    for name, data in ours.items():
        books = [
            opened(each, data_only=True) for each in (data, (tmp_path / "out" / name).read_bytes())
        ]
        mine, theirs = (
            {(p.title, c.coordinate): c.value for p in book for r in p for c in r if c.value}
            for book in books
        )
        assert mine == theirs, name
