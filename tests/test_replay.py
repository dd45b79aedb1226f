"""The replay page, in a real browser."""

import json
import shutil

import pytest
from support import act, finish

NASTY = '</script><img src=x onerror="document.title=1"><!-- <b>销售</b> EVENTS_GO_HERE'


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=["--no-proxy-server"])
        yield browser.new_page(viewport={"width": 375, "height": 700}, offline=True)


def test_stepping_through_a_run(page, shell, model, work):
    (work / "a.txt").write_text(NASTY, encoding="utf-8")
    model.will(act("read_file", path="a.txt"), finish(NASTY))
    (work / "run.jsonl").write_text(shell.run("v03", "Go", "--json").stdout, encoding="utf-16")
    assert shell.run("cli", "replay", "run.jsonl").returncode == 0
    problems, seen = [], []
    page.on("pageerror", problems.append)
    page.goto((work / "run.html").as_uri())
    for _ in range(7):
        seen.append([page.inner_text(f"#{name}") for name in ("label", "now", "tokens")])
        page.click("#next")
    labels, texts, tokens = zip(*seen, strict=True)
    assert labels == ("task", "thought", "action", "result", "thought", "action", "answer")
    assert texts[3] == texts[6] == NASTY and not page.locator("img, b").count() and not problems
    first, second = (int(tokens[n].split()[3].replace(",", "")) for n in (1, 4))
    assert 0 < first < second and page.locator("details:visible").count() == 6
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#count") == "6 / 7"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize(
    ("content", "said"),
    [("", "is empty"), ("hello\n", "Line 1"), ('{"type": "input", "version": 9}', "newer")],
)
def test_a_bad_run_is_explained(content, said, shell, work):
    (work / "run.jsonl").write_text(content)
    done = shell.run("cli", "replay", "run.jsonl")
    assert done.returncode == 2 and said in done.stderr


def test_a_killed_run_opens_and_a_page_of_the_users_is_kept(shell, work):
    (work / "run.jsonl").write_text(json.dumps({"type": "input", "task": "Go"}) + '\n{"type": "th')
    assert [shell.run("cli", "replay", "run.jsonl").returncode for _ in range(2)] == [0, 0]
    (work / "run.html").write_text("mine")
    assert shell.run("cli", "replay", "run.jsonl").returncode == 2
    assert (work / "run.html").read_text() == "mine"
