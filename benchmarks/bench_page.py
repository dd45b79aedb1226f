"""`mini-agent web` in Chromium, on a folder of 2,000 files, through a scripted task of 200 steps.

Run: python benchmarks/bench_page.py
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

FILES, STEPS = 2_000, 200
# The longest that the page could not have drawn a typed letter, and each request's time.
WATCH = """
window.stalls = [0], window.polls = [];
new PerformanceObserver((list) => stalls.push(...list.getEntries().map((each) => each.duration)))
  .observe({ type: "longtask" });
new PerformanceObserver((list) => polls.push(...list.getEntries().map((each) => each.duration)))
  .observe({ type: "resource" });
"""


def prepare(root: Path) -> None:
    for number in range(FILES):
        (path := root / f"work/{number % 20}/sales {number}.csv").parent.mkdir(0o700, True, True)
        path.write_text("item,amount\n" + "".join(f"i{n},{n * number}\n" for n in range(500)))
    actions = []
    for number in range(STEPS // 2):
        actions.append({"tool": "read_file", "path": f"{number % 20}/sales {number}.csv"})
        actions.append({"tool": "write_file", "path": f"notes/{number}.txt", "content": "Seen."})
    actions[-1] = {"tool": "finish", "answer": "All are read."}
    replies = [{"thought": "One more file to go through.", "action": each} for each in actions]
    (root / "script.json").write_text(json.dumps(replies))


@contextmanager
def timed(label: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"{label:48}{time.monotonic() - started:6.2f} s")


def use(page: Page, address: str) -> None:
    with timed("Opening the page"):
        page.goto(address)
        page.get_by_text("2,000 files").wait_for()
    with timed("Listing the files, and finding one"):
        page.click("#files")
        page.fill("[type=search]", "sales 1999")
        page.get_by_text("19/sales 1999.csv").wait_for()
    page.click("dialog .cross")
    page.evaluate(WATCH)
    with timed("The task"):
        page.fill("#text", "Go through them")
        page.click("#send")
        page.get_by_text("99 files to review").wait_for()
    stalls, polls = page.evaluate("[stalls, polls]")
    print(f"Meanwhile, the page's longest stall: {max(stalls):.0f} ms (under 50 counts as 0)")
    print(f"Its requests: median {statistics.median(polls):.0f} ms, longest {max(polls):.0f} ms")
    with timed("A reload"):
        page.reload()
        page.get_by_text("99 files to review").wait_for()
    with timed("Accepting 99 files"):
        page.click("#review .primary")
        page.get_by_text("Accepted").wait_for()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        prepare(Path(folder))
        command = [sys.executable, "-m", "mini_agent", "web", "--no-browser", "--port", "0"]
        command += ["--workdir", "work", "--model", "script:script.json"]
        command += ["--max-steps", str(STEPS), "--max-tokens", "1e9"]
        env = os.environ | {"AGENT_HOME": f"{folder}/home"}
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as server:
            try:
                with timed("The first start, which copies the folder in"):
                    address = next(iter(server.stdout or [])).decode().strip()
                page = browser.new_page(locale="en-US")
                page.set_default_timeout(120_000)
                use(page, address)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
