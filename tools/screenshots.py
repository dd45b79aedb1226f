"""Photograph the page for the user's guide, as it plays the scripted demo. It needs Chromium."""

import os
import shutil
import subprocess
import sys
import tempfile

from diagrams import IMAGES
from playwright.sync_api import Page, sync_playwright

TO_THE_TOP = "entry => entry.closest('dialog').scrollTo(0, entry.offsetTop - 50)"
LOCALES = {"en": "en-US", "zh": "zh-CN"}


def walk(page: Page, address: str, language: str) -> None:
    def photograph(name: str, once: str) -> None:
        page.locator(once).first.wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1_000)  # until it has scrolled
        hidden = "#place { visibility: hidden }"  # a temporary folder's name would only puzzle
        page.screenshot(path=IMAGES / f"page{name}-{language}.png", style=hidden)

    page.goto(address)
    photograph("setup", once="#gate form")
    page.click(".offer button")
    page.locator("#empty .link").wait_for()
    page.click("#send")
    page.click(".steps:not([open]) summary")
    photograph("question", once=".question")
    page.click("#send")
    photograph("review", once="#review .card")
    page.locator("#review .level").first.click()
    page.locator(".panel article", has_text="1,723,800").first.evaluate(TO_THE_TOP)
    photograph("sources", once=".panel article")


def main() -> None:
    command = [sys.executable, "-m", "mini_agent", "web", "--no-browser", "--port", "0"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        env = {"PATH": os.environ["PATH"], "AGENT_HOME": f"{folder}/.mini-agent"}  # so no key
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as server:
            try:
                address = next(iter(server.stdout or [])).decode().strip()
                for language, locale in LOCALES.items():
                    page = browser.new_page(locale=locale, bypass_csp=True)
                    page.set_viewport_size({"width": 960, "height": 760})
                    walk(page, address, language)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
