"""The replay page, in a real browser."""

import json
import re

import pytest
from support import act, finish

NASTY = '</script><img src=x onerror="document.title=1"><!-- <b>销售</b> EVENTS_GO_HERE'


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
    assert 0 < first < second and page.locator("#context details:visible").count() == 6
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


@pytest.mark.parametrize("stage", ["v01", "v02"])
def test_each_call_shows_what_was_really_sent(stage, page, shell, model, work):
    (work / "a.txt").write_text(NASTY, encoding="utf-8")
    model.will(act("teleport"), act("read_file", path="a.txt"), finish())
    (work / "run.jsonl").write_text(shell.run("cli", "--stage", stage, "Go", "--json").stdout)
    shell.run("cli", "replay", "run.jsonl")
    page.goto((work / "run.html").as_uri())
    calls = {}
    for _ in range(9):
        page.click("#next")
        number, size = re.findall(r"Call (\d) sent ([\d,]+)", page.inner_text("#tokens"))[0]
        texts = [page.locator(f".{kind} pre").all_text_contents() for kind in ("old", "new")]
        calls[number] = int(size.replace(",", "")), *texts
    sizes, before = [size for size, _, _ in calls.values()], 0
    assert sizes == sorted(set(sizes))
    for (_, old, new), request in zip(calls.values(), model.requests, strict=True):
        pairs = zip(old + new, request["messages"], strict=True)
        assert len(old) == before and all(a.startswith(b["content"]) for a, b in pairs)
        before = len(request["messages"])


def test_a_run_in_the_first_format_still_plays(page, shell, work):
    events = [{"type": "input", "task": "Go", "version": 1}]
    events += [{"type": "thought", "text": "Hm.", "usage": {"input_tokens": 1234}}]
    (work / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    shell.run("cli", "replay", "run.jsonl")
    page.goto((work / "run.html").as_uri())
    page.click("#next")
    assert page.inner_text("#tokens") == "Call 1 sent 1,234 tokens; 1,234 in all."


def test_a_conversation_is_one_run_and_interleaved_sub_agents_are_told_apart(page, shell, work):
    def call(number, kept, *texts):
        added = [{"role": "user", "content": text} for text in texts]
        numbers = {"number": number, "extends": number - 1, "kept": kept, "tokens": 10}
        return numbers | {"added": added, "reply": {"role": "assistant", "content": "Yes."}}

    inner = [call(2, 0, "rules", "a.pdf"), call(3, 1, "b.pdf"), call(4, 1, "a.pdf", "page 2")]
    events = [
        {"type": "input", "task": "Go", "version": 2},
        {"type": "stop", "reason": "done", "calls": [call(1, 0, "Go")]},
        {"type": "input", "task": "Go on", "version": 2},
        {"type": "action", "tool": "delegate"},
        {"type": "observation", "text": "Done", "calls": inner},
    ]
    (work / "run.jsonl").write_text("\n".join(map(json.dumps, events)))
    shell.run("cli", "replay", "run.jsonl")
    page.goto((work / "run.html").as_uri())
    page.press("#place", "End")
    assert not page.locator("#runs button").count() and "40 in all" in page.inner_text("#tokens")
    assert re.findall(r"#(\d)", page.text_content("#call")) == ["1", "2", "1"]
    assert page.locator(".old pre").all_text_contents() == ["rules", "a.pdf"]
