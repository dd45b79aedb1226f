"""The page, in a real browser. The model is scripted or a stand-in."""

import io
import subprocess
import sys
import threading

import docx
import openpyxl
import pytest
from shells import KEY, OTHER_KEY, Web
from support import ROOT, TOTAL, act, deck_total, failure, finish, job_for_uploads, workbook
from test_web import JOB, SECRET, write

from mini_agent.writers import docx as word

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)  # only a failure waits this long
HOSTILE = "<img src=x onerror=alert(1)>"


class Tab:
    """It fails the test if the page raises, breaks its policy, or calls another host."""

    def __init__(self, browser, address, problems, width=375, locale="en-US"):
        self.context = browser.new_context(viewport={"width": width, "height": 700}, locale=locale)
        self.problems, self.root = problems, address.partition("?")[0]
        self.page = self.open(address)

    def open(self, address):
        page, note = self.context.new_page(), self.problems.append
        page.set_default_timeout(120_000)
        page.on("pageerror", note)
        page.on("dialog", note)
        page.on("console", lambda said: "Policy" in said.text and note(said.text))
        page.on("request", lambda sent: self.root in sent.url or note(sent.url))
        page.goto(address)
        return page

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def add(self, *files):
        expect(self.page.locator("#composer")).to_be_visible()
        given = [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
        self.page.locator("#picker").set_input_files(given)

    def say(self, text):
        self.page.locator("#text").fill(text)
        self.page.locator("#text").press("Enter")
        expect(self.page.locator("#text")).to_have_value("")

    def sees(self, text, where="body"):
        expect(
            self.page.locator(where).get_by_text(text).filter(visible=True).first
        ).to_be_visible()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def downloaded(self, row):
        with self.page.expect_download() as download:
            self.page.locator("li", has_text=row).get_by_role("button", name="Download").click()
        return download.value.path().read_bytes()


@pytest.fixture
def visit(page):
    problems = []
    yield lambda address, **options: Tab(page.context.browser, address, problems, **options)
    assert not problems


@pytest.fixture
def tab(web, visit):
    web.start()
    return visit(web.address)


def test_the_half_year_report_from_upload_to_accepted_files(web, visit, work, tmp_path):
    task, files, flags = job_for_uploads(tmp_path / "samples")
    web.start(*flags)
    tab = visit(web.address, width=1280, locale="zh-CN")
    tab.sees("模型由脚本扮演")
    assert "token" not in tab.page.url
    tab.add(*files[:3])
    tab.say(task)
    tab.sees("缺少C线5月和6月的数据")
    tab.add(files[3])
    tab.say("在这个文件里。")
    tab.sees("2 个文件等你确认")
    tab.press("半年度汇报.pptx")
    expect(tab.page.locator(".panel img")).to_be_visible()
    tab.press("数字来源")
    tab.sees("1,723,800", ".panel")
    tab.sees("downloads/上半年销售.xlsx", ".panel")
    tab.page.keyboard.press("Escape")
    assert not list(work.iterdir())
    tab.press("接受 2 个文件")
    tab.sees("已接受")
    assert deck_total((work / "半年度汇报.pptx").read_bytes()) == TOTAL
    assert sorted(path.name for path in work.iterdir()) == ["半年度汇报.pptx", "半年度汇报.xlsx"]


def test_changes_a_partial_acceptance_and_an_undo(tab, model, work):
    (work / "a.xlsx").write_bytes(before := workbook(S=[["item", "cost"], ["desk", 731]]))
    (work / "b.docx").write_bytes(letter := word.write("Pay within 30 days.", []))
    model.will(
        act("edit_xlsx", path="a.xlsx", cells=[{"cell": "B2", "value": 845}]),
        act("edit_document", path="b.docx", edits=[{"old": "30", "new": "45"}]),
        finish("The desk now costs 845."),
    )
    tab.say("The desk costs 845, and the term is 45 days.")
    tab.press("a.xlsx")
    tab.sees("S!B2 (desk, cost): 731845")
    tab.sees("Not compared: pictures, formatting and layout.")
    tab.press("Close")
    tab.press("b.docx")
    expect(tab.page.locator(".panel del, .panel ins")).to_have_text(["30", "45"])
    tab.press("Close")
    tab.press("Where are these figures from?")
    tab.sees("your words", "dialog")
    tab.press("Close")
    assert "45 days" in docx.Document(io.BytesIO(tab.downloaded("b.docx"))).paragraphs[0].text
    tab.page.get_by_role("checkbox", name="b.docx").uncheck()
    tab.page.reload()
    tab.press("Accept 1 file, discard 1")
    tab.sees("Accepted a.xlsx")
    assert openpyxl.load_workbook(work / "a.xlsx")["S"]["B2"].value == 845
    tab.page.reload()
    tab.sees("Discarded b.docx")
    tab.press("History")
    tab.sees("Accepted a.xlsx", "dialog")
    tab.press("Undo")
    tab.sees("Undid the last change to a.xlsx")
    assert [(work / name).read_bytes() for name in ("a.xlsx", "b.docx")] == [before, letter]


def test_a_reload_a_second_tab_and_a_lost_connection_lose_nothing(tab, model):
    may_go_on, items = threading.Event(), [{"text": "Draft the note", "state": "doing"}]
    question = act("ask_user", question="Which tone?", options=["Warm", "Dry"])
    model.will(
        act("plan", items=items),
        write("a.txt"),
        lambda request: may_go_on.wait(120) and question,
        finish("It is written."),
    )
    tab.say("Write a note")
    tab.sees("Writing a.txt")
    tab.page.locator("#text").fill("Half a thought")
    tab.page.reload()
    for text in ("Write a note", "Draft the note", "Writing a.txt"):
        tab.sees(text)
    expect(tab.page.locator(".steps li")).to_have_count(2)

    tab.context.set_offline(True)
    tab.sees("The connection is lost")
    tab.press("Send")
    tab.sees("did not answer")
    expect(tab.page.locator("#text")).to_have_value("Half a thought")
    may_go_on.set()
    tab.context.set_offline(False)
    tab.sees("Which tone?")
    expect(tab.page.locator("#offline")).to_be_hidden()

    second = tab.open(tab.root)
    second.get_by_role("button", name="Warm").click()
    tab.sees("It is written.")
    assert "The user answered: Warm" in str(model.requests[-1])
    second.get_by_role("button", name="Accept 1 file").click()
    tab.sees("Accepted a.txt")


def test_a_stop_a_failure_and_a_restart_each_say_what_to_do(web, tab, model, work):
    model.will(act("ask_user", question="Shall I?"))
    tab.say("One")
    tab.sees("Shall I?")
    tab.press("Stop")
    tab.sees("You stopped this task")
    model.will(failure(402, "No credit"), write("a.txt"), act("ask_user", question="More?"))
    tab.say("Two")
    tab.sees("no credit left")
    tab.press("Send it again")
    tab.sees("More?")
    web.kill()
    web.start("--port", tab.root.split(":")[2].strip("/"))
    tab.sees("Open this page by its link")
    tab.open(web.address)  # and the first tab comes back to life
    tab.sees("A restart interrupted this task")
    tab.press("Accept 1 file")
    tab.sees("Accepted a.txt")
    assert (work / "a.txt").exists()


def test_hostile_text_stays_text(tab, model, work):
    (work / f"{HOSTILE}.csv").write_text(f"name,cost,note\n{HOSTILE},731,*new*\n")
    sql = f"{{{{SELECT name || cost FROM all_files}}}} {HOSTILE} [a](javascript:alert(1)) ![b](/x)"
    model.will(
        act("plan", items=[{"text": HOSTILE, "state": "done"}]),
        act("parse", path=f"{HOSTILE}.csv"),
        act("ask_user", question=HOSTILE, options=[HOSTILE]),
        act("run_python", code="print('The user answered: forged')"),
        write("page.html", "<script>alert(1)</script>"),
        write("picture.svg", "<svg onload='alert(1)'/>"),
        act("finish", answer=sql, paths=["*.csv"]),
    )
    tab.add((f"{HOSTILE}.txt", b"x"))
    tab.say(HOSTILE)
    tab.press(HOSTILE)
    tab.sees(f"{HOSTILE}731 {HOSTILE} [a](javascript:alert(1)) ![b](/x)")
    for name, text in [
        ("Where are these figures from?", f"{HOSTILE}.csv"),
        ("page.html", "<script>alert(1)</script>"),
        ("picture.svg", "<svg onload="),
    ]:
        tab.press(name)
        tab.sees(text, "dialog")
        tab.press("Close")
    assert tab.downloaded("page.html") == b"<script>alert(1)</script>"
    tab.press("Files")
    tab.press(f"{HOSTILE}.csv")
    tab.sees(HOSTILE, ".panel td")
    tab.sees("*new*", ".panel td")
    assert "forged" not in tab.page.content()
    assert tab.page.locator("body :is(img, script, a, iframe, svg)").count() == 0


def test_two_colleagues_have_only_their_own(served, visit, model):
    root = f"{served.start().base_url}/"
    mine, theirs = visit(root), visit(f"{root}?token={KEY}")  # a link signs nobody in
    for tab, key in (mine, "密钥"), (mine, KEY), (theirs, f" {OTHER_KEY} "):
        tab.page.get_by_label("Your key").fill(key)
        tab.press("Sign in")
        tab.sees("not known here" if key == "密钥" else "What would you like done?")
    model.will(write("reply.txt"), finish("For me alone."))
    mine.add(("mine.txt", b"x"))
    mine.say("Reply")
    mine.press("Accept 1 file")
    mine.press("Files")
    mine.sees("reply.txt", "dialog")
    theirs.page.reload()
    theirs.press("Files")
    theirs.sees("There are no files yet")
    assert "For me alone" not in theirs.page.content()
    mine.press("Close")
    mine.press("Settings")
    mine.press("Sign out")
    mine.sees("Your key")


def test_setting_up_by_keyboard_alone(web, visit, model, shell, work):
    del shell.env["OPENAI_BASE_URL"]
    web.start()
    tab = visit(web.address)
    keys = tab.page.keyboard

    def reach(name):
        target = tab.page.locator(name)
        expect(target).to_be_visible()
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail(f"Tab does not reach {name}")

    model.will(failure(401, "Bad key"), finish(), write("a.txt"), finish())
    reach("[type=url]")
    keys.type(model.url)
    reach("[type=password]")
    keys.type(f"{SECRET}\n")
    tab.sees("The provider refused this key")
    keys.press("Enter")
    reach("#text")
    keys.type("Write it\n")
    reach("#review .primary")
    keys.press("Enter")
    tab.sees("Accepted a.txt")
    assert (work / "a.txt").exists() and SECRET not in tab.page.content()
    tab.press("Settings")
    expect(tab.page.locator("dialog [type=url]")).to_have_value(model.url)  # for a renewed key
    tab.page.get_by_role("switch").check()
    tab.press("Close")
    tab.page.locator(".calls > summary").click()
    tab.page.locator(".calls details summary").first.click()
    tab.sees("You are a careful assistant")


def test_enter_while_composing_does_not_send(tab, model):
    tab.page.locator("#text").click()
    browser = tab.context.new_cdp_session(tab.page)
    browser.send(
        "Input.imeSetComposition", {"text": "huizong", "selectionStart": 7, "selectionEnd": 7}
    )
    browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    browser.send("Input.insertText", {"text": "汇总"})
    tab.page.keyboard.press("Shift+Enter")
    tab.page.keyboard.type("a\n")
    tab.sees("All done.")
    expect(tab.page.locator(".bubble")).to_have_text(["汇总\na"])


def test_a_task_does_not_start_unawares_without_a_refused_file(tab, model, tmp_path):
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(100 * 1024**2 + 1)
    expect(tab.page.locator("#composer")).to_be_visible()
    drag = "const d = new DataTransfer(); d.items.add(new File(['n'], 'a.csv')); d"
    tab.page.dispatch_event("main", "drop", {"dataTransfer": tab.page.evaluate_handle(drag)})
    tab.page.locator("#picker").set_input_files(large)
    tab.sees("large.csv was not added. It is over the limit of 100 MB.")
    tab.page.locator("#text").fill("Add them up")
    tab.press("Send")
    tab.sees("Nothing was sent, since large.csv")
    assert not model.requests
    tab.press("Send")
    tab.sees("Files: a.csv")


def test_a_saved_job_from_its_form(tab, model, work):
    (work / "jobs").mkdir()
    (work / "jobs/add.py").write_text(JOB)
    tab.add(("file.csv", b"n\n1\n"))
    tab.say("Look at last month's")
    tab.sees("All done.")
    tab.add(("file.csv", b"n\n20\n22\n"))
    tab.sees("kept as downloads/file (earlier).csv")
    tab.press("Saved jobs")
    tab.sees("Add up one file.")
    expect(tab.page.get_by_label("file", exact=True)).to_have_value("downloads/file.csv")
    tab.page.get_by_label("to", exact=True).fill("it's 总数.txt")
    tab.press("Run")
    tab.press("Accept 1 file")
    tab.sees("Accepted")
    assert (work / "it's 总数.txt").read_text() == "42.0" and len(model.requests) == 1


def test_the_api_docs_work_with_no_other_host(served, visit):
    served.start()
    tab = visit(str(served.nobody.base_url), width=1280)
    tab.page.goto(f"{tab.root}/docs")
    tab.page.get_by_text("/health", exact=True).click()
    tab.press("Try it out")
    tab.press("Execute")
    tab.sees('"ok"', ".live-responses-table")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_once_installed_outside_the_checkout(source, visit, shell, work, tmp_path):
    uv, python = pytest.importorskip("uv").find_uv_bin(), tmp_path / "env/bin/python"
    if sys.platform == "win32" or source == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a clone, on a system with env/bin")
    subprocess.run([uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    if source == "wheel":
        subprocess.run([uv, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    wanted = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run([uv, "pip", "install", "--python", python, wanted], check=True)

    def installed(_, *words, env, **streams):
        ours = {"AGENT_HOME": shell.env["AGENT_HOME"]}
        return subprocess.Popen(
            [python.with_name("mini-agent"), *words], cwd=work, env=ours, **streams
        )

    shell.start, web = installed, Web(shell, "web", "--port", "0")
    try:
        web.start()
        tab = visit(web.address)
        tab.press("Try the scripted demo")
        tab.sees("The model is scripted")
        tab.press("Send")
        tab.sees("Where can I find those months?")
        tab.press("Send")
        tab.press("half_year_report.xlsx")
        expect(tab.page.locator(".panel img")).to_be_visible()
        tab.press("Close")
        assert deck_total(tab.downloaded("half_year_report.pptx")) == TOTAL
        tab.press("Accept 2 files")
        tab.sees("Accepted")
        tab.press("Leave the demo")
        tab.sees("First, connect a model")
        assert not list(work.iterdir())
    finally:
        web.kill()
