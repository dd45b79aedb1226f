"""The page of figures and their evidence, in each shell."""

import asyncio

import pytest
from shells import ME, READY, documents, heard
from support import act, events_of, finish, wait_for, workbook

TERMS = "<img src=x onerror=alert(1)> The fee is $4,200."
STEPS = (
    act("read_file", path="terms.txt"),
    act(
        "finish",
        answer="Sales were {{SELECT sum(amount) FROM sales}}. The fee is $4,200. <b>Up 18%</b>.",
        paths=["sales.csv"],
    ),
)


@pytest.fixture
def written(shell, model, work):
    (work / "terms.txt").write_text(TERMS)
    (work / "sales.csv").write_text("line,amount\nA,14321\nB,4813\n")
    assert "No figures are on record" in shell.run("cli", "files", "sources").text
    model.will(*STEPS)
    shell.run("cli", "--stage", "v09", "Report.")
    assert "sources-1.html" in shell.run("cli", "files", "sources").text
    return work / "sources-1.html"


def test_each_figure_stands_beside_its_evidence(written):
    text = written.read_text(encoding="utf-8")
    assert "<mark>19,134</mark>" in text and "SELECT sum(amount) FROM sales" in text
    assert "&lt;img src=x onerror=alert(1)&gt; The fee is <mark>$4,200</mark>" in text


def page_after(agent, model, *replies):
    model.will(*replies, finish())
    events_of(agent)
    return asyncio.run(agent.commands["sources"](""))


def test_it_says_in_words_which_cells_count_back_to_the_users_file(build, model, work):
    rows = [
        ["shop", "state", "amount"],
        ["a", "paid", 1200],
        ["b", "void", 70],
        ["c", "paid", None],
    ]
    rows += [["d", "void", 30], ["e", "paid", 4000], ["Total", None, 5300]]
    (work / "b.xlsx").write_bytes(workbook(Orders=rows))
    sql = "SELECT shop, amount FROM b WHERE state <> 'void'"
    keep = act("query", paths=["b.xlsx"], sql=sql, save_as="paid.csv")
    said = act("finish", answer="It is {{SELECT sum(amount) FROM paid}}.", paths=["paid.csv"])
    page = page_after(build("v09"), model, keep, said).partition("<h2>The answer")[2]
    for words in (
        "Added up: amount",
        "The agent made it from:",
        ">    b.xlsx<",
        "Sheet Orders, cells A2:A6 (shop), B2:B6 (state), C2:C6 (amount)",
        "3 of its 5 rows count: those where state ≠",
        "Rows left out: 3, 5",
        "Left out, as totals: row 7",
        "Blank cells, which are not counted: amount × 1",
    ):
        assert words in page


def test_a_table_looks_as_in_the_report_and_says_that_it_is_cut(build, model, work):
    (work / "t.csv").write_text("shop,n\n" + "".join(f"s{n},{n * 1234}\n" for n in range(1, 31)))
    sheet = {"name": "S", "sql": "SELECT *, n / 5000 AS part FROM t", "formats": ["", "", "0.0%"]}
    write = act("write_xlsx", path="r.xlsx", paths=["t.csv"], sheets=[sheet])
    page = page_after(build("v09"), model, write)
    assert "<td>1,234</td>\n<td>24.7%</td>" in page and "The first 12 of 30 rows." in page


def test_a_record_of_the_first_format_still_opens(build):
    check = [
        "",
        "45",
        "matched",
        "terms.txt",
        "Pay in 45 days.",
        "",
        "Due in 45 days.",
        "",
        "",
        "45",
        [],
    ]
    (agent := build("v09")).workspace.store.put(
        "checks:1:7", {"task": 7, "language": "en", "checks": [check]}
    )
    page = asyncio.run(agent.commands["sources"](""))
    assert "Due in <mark>45</mark> days." in page and page.name == "sources-7.html"


def test_in_a_browser_text_stays_text_and_fits_a_phone(written, page):
    page.goto(written.as_uri())
    assert page.locator("article").count() == 3 and not page.locator("img, script").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_telegram_sends_it(bot, telegram, model):
    model.will(finish("The fee is $4,200."))
    bot.start(ready=READY)
    telegram.send(ME, "Our fee is $4,200. Say it back.")
    heard(telegram, "1 matched to a source")
    telegram.send(ME, "/sources")
    assert b"<mark>$4,200</mark>" in wait_for(lambda: documents(telegram).get("sources-1.html"))


def test_http_has_it_as_a_command(api, model):
    model.will(finish("The fee is $4,200."))
    client = api.start()
    api.result(api.submit("Our fee is $4,200. Say it back."))
    assert "<mark>$4,200</mark>" in client.post("/commands/sources").json()["text"]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_demo_leaves_the_page_and_says_where(language, shell, work):
    done = shell.run("cli", "demo", "--stage", "v09", "--lang", language)
    page = work / "demo" / language / "sources-1.html"
    assert done.returncode == 0 and str(page) in done.stderr
    assert "<mark>854,200</mark>" in page.read_text(encoding="utf-8")
