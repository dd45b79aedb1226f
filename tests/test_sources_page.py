"""The page of figures and their evidence, in each shell."""

import pytest
from shells import ME, READY, documents, heard
from support import act, finish, wait_for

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
