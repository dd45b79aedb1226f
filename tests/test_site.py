"""The built site, served under a sub-path and read in a real browser."""

import os
import re
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from xml.etree import ElementTree

import pytest
from support import ROOT

from mini_agent.cli.stages import SHELLS, STAGES

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)  # only a failure waits this long

LESSONS = ["start", "v02-events", *sorted(STAGES | SHELLS)]
COURSE = [page.name.removesuffix(".zh.md") for page in (ROOT / "docs").glob("*.zh.md")]
PUBLISHED = "https://example.org/course/"  # only written into the pages, and never fetched
PHONE, DESKTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "book"
    command = [sys.executable, ROOT / "tools/build_site.py", folder]
    subprocess.run(command, check=True, env=os.environ | {"SITE_URL": PUBLISHED})
    return folder


@pytest.fixture(scope="module")
def site(built):
    handler = partial(SimpleHTTPRequestHandler, directory=built.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/book/"
        server.shutdown()


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def reader(page, request):
    page.context.set_offline(False)
    page.set_default_timeout(120_000)
    page.set_viewport_size(request.param)
    return page


def replay(reader, address):
    reader.goto(address)
    reader.locator("iframe.run").scroll_into_view_if_needed()
    run = reader.frame_locator("iframe.run")
    expect(run.locator("#count")).to_contain_text("1 /")
    return run


def step(run, times=1):
    for _ in range(times):
        run.locator("#next").press("Enter")


def numbers(text):
    return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", text)]


@pytest.mark.parametrize("reader", [DESKTOP], indirect=True)
@pytest.mark.parametrize("language", ["", "zh/"])
def test_each_lesson_has_a_replay_and_code_that_fits(language, reader, site):
    for lesson in LESSONS:
        run = replay(reader, f"{site}{language}{lesson}/")
        too_wide = "all => all.filter(code => code.scrollWidth > code.clientWidth).length"
        assert not reader.eval_on_selector_all("pre > code", too_wide), lesson
        step(run)
        expect(run.locator(".message.new").first).to_be_attached()
        expect(run.locator("#next")).to_have_text("下一步" if language else "Next")


def test_a_replay_leaves_tab_and_copy_to_the_browser(reader, site):
    run = replay(reader, f"{site}v02/")
    step(run)
    run.locator("#call").focus()
    for summary in run.locator("#messages summary").all():
        reader.keyboard.press("Tab")
        expect(summary).to_be_focused()
    reader.keyboard.press("Tab")
    expect(reader.locator("article :focus:not(iframe), footer :focus")).to_have_count(1)

    reply = run.locator(".reply pre")
    run.locator("#next").focus()
    reply.select_text()
    reader.keyboard.press("ControlOrMeta+c")
    reader.evaluate("document.querySelector('article').append(document.createElement('textarea'))")
    reader.locator("article textarea").press("ControlOrMeta+v")
    expect(reader.locator("article textarea")).to_have_value(reply.text_content())


def test_before_and_after_are_two_runs_with_their_own_tokens(reader, site):
    run = replay(reader, f"{site}v13/")
    halves = run.locator("#runs button")
    expect(halves).to_have_text([re.compile("^Before"), re.compile("^After")])
    for half in halves.all():
        half.press("Enter")
        expect(half).to_have_attribute("aria-pressed", "true")
        sizes = [numbers(each)[1] for each in run.locator("#call option").all_text_contents()]
        step(run)
        expect(run.locator("#tokens")).to_contain_text(f"1 sent {sizes[0]:,} tokens; {sizes[0]:,} ")
        run.locator("#place").press("End")
        expect(run.locator("#tokens")).to_contain_text(f"; {sum(sizes):,} in all")
        assert numbers(half.inner_text()) == [sum(sizes)]


def test_a_sub_agents_call_opens(reader, site):
    run = replay(reader, f"{site}v14/")
    run.get_by_role("button", name="After").press("Enter")
    step(run, 3)
    expect(run.locator("#inside")).to_contain_text("inside delegate")
    second_call = run.locator("#call option", has_text="delegate #2 ").nth(1)
    run.locator("#call").select_option(label=second_call.text_content())
    expect(run.locator(".old")).to_contain_text(["You have one file", "The file is contract-"])
    expect(run.locator(".new")).to_contain_text(["grep", "Result: contract-"])


@pytest.mark.parametrize(
    ("lesson", "fold", "inside"),
    [("v01", ".tools", '"parameters"'), ("v03", ".old", "read_file(path: str")],
)
def test_what_was_sent_again_and_the_tools_expand(lesson, fold, inside, reader, site):
    run = replay(reader, f"{site}{lesson}/")
    run.locator("#place").press("End")
    box = run.locator(fold).first
    text = box.locator("pre")
    expect(text).to_be_hidden()
    box.locator("summary").click()
    expect(text).to_be_visible()
    expect(text).to_contain_text(inside)
    assert text.evaluate("text => text.scrollHeight <= text.clientHeight")


@pytest.mark.parametrize(
    ("language", "term"), [("", "sandbox"), ("", "compaction"), ("", "schema"), ("zh/", "沙箱")]
)
def test_search_gives_chapters_first(language, term, reader, site):
    reader.goto(f"{site}{language}?q={term}")
    results = reader.locator(".md-search-result__item > a")
    expect(results.first).to_be_visible()
    found = results.evaluate_all("all => all.map(link => new URL(link.href).pathname)")
    assert found[0].removeprefix(f"/book/{language}").strip("/") in COURSE, found
    assert not [path for path in found if "/source/" in path]


@pytest.mark.parametrize("path", ["", "v03/", "settings/"])
def test_switching_language_keeps_the_page(path, reader, site):
    reader.goto(site + path)
    for language, folder in (("zh", "zh/"), ("en", "")):
        reader.locator(".md-select button").focus()
        reader.locator(f".md-select a[hreflang={language}]").click()
        expect(reader).to_have_url(re.compile(f"^{re.escape(site + folder + path)}?$"))
        expect(reader.locator("html")).to_have_attribute("lang", language)
        reader.wait_for_load_state()


def test_the_sitemap_has_the_address_of_each_page(built):
    addresses = [
        each.text for each in ElementTree.parse(built / "sitemap.xml").findall(".//{*}loc")
    ]
    assert {PUBLISHED, f"{PUBLISHED}v03/", f"{PUBLISHED}zh/v03/"} <= set(addresses)
    for address in addresses:
        assert (built / address.removeprefix(PUBLISHED) / "index.html").exists(), address


@pytest.mark.parametrize("reader", [PHONE], indirect=True)
@pytest.mark.parametrize("path", ["", "v01/", "v04/", "zh/v09/", "architecture/"])
def test_pictures_are_legible_on_a_phone(path, reader, site):
    reader.goto(site + path)
    measure = "all => all.map(img => img.getBoundingClientRect().width / img.naturalWidth)"
    scales = reader.eval_on_selector_all("article img[src$='.svg']", measure)
    assert min(scales) * 13 >= 11  # their smallest letters are 13px
    assert reader.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_page_is_dark_at_night(reader, site):
    reader.emulate_media(color_scheme="dark")
    reader.goto(site)
    expect(reader.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    expect(reader.locator("article img").first).to_have_css("filter", re.compile("invert"))


def test_a_replay_follows_the_sites_switch(reader, site):
    reader.emulate_media(color_scheme="null")  # an emulated scheme is forced on every frame
    run = replay(reader, f"{site}v01/")
    for switch, letters in (("Dark", "rgb(255, 255, 255)"), ("Light", "rgb(0, 0, 0)")):
        reader.locator(f"header label[title^={switch}]").click()
        reader.locator("iframe.run").scroll_into_view_if_needed()
        expect(run.locator("body")).to_have_css("color", letters)
