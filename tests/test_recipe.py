"""The recipe, followed from its page in a folder outside the checkout. The model is scripted."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest
import refresh
from support import ROOT, act, environment, finish, said, wait_for
from test_docs import COMMANDS, outline, read

from mini_agent.demo.bot_api import BotApi

PAGE = "docs/recipe.md"
QUESTION = "Refund $40 for A1 (kettle)?"
REFUND = act("refund", order="A1"), finish()


class Reader:
    """Types the page's commands. Their `pip` is uv's, which is quicker."""

    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.env = environment(
            PYTHONPATH="", AGENT_HOME=str(folder / "home"), OPENAI_BASE_URL=model.url
        )
        self.env["AGENT_MODEL"] = "scripted"
        uv = pytest.importorskip("uv").find_uv_bin()
        self.prelude = f'pip() {{ "{uv}" pip "$@"; }}\npython3() {{ "{sys.executable}" "$@"; }}\n'

    def block(self, words):
        [lines] = [lines for _, lines, _ in COMMANDS.findall(read(PAGE)) if words in lines]
        return lines

    def run(self, words, typed="", status=0):
        command = ["bash", "-ec", self.prelude + self.block(words)]
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True}
        done = subprocess.run(command, input=typed, timeout=600, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start_project(self, way):
        (self.folder / "mini-agent").symlink_to(ROOT)
        self.run("mkdir")
        self.folder /= "shop"
        self.prelude += ". .venv/bin/activate\n"
        self.run(way)
        for name, code in re.findall(r"as `(\S+)`:\n\n.*\n```python\n((?s:.*?))```", read(PAGE)):
            (self.folder / name).write_text(code, "utf-8")

    @contextmanager
    def serving(self, line, variables):
        command = ["bash", "-ec", f"{self.prelude}exec {line}"]
        with subprocess.Popen(command, cwd=self.folder, env=self.env | variables) as server:
            try:
                yield
            finally:
                server.kill()

    def refunds(self):
        """How many were paid since the last look."""
        log = self.folder / "refunds.log"
        if not log.exists():
            return 0
        count = log.read_text().count("A1 40\n")
        log.unlink()
        return count


def refund_in_a_chat(reader):
    reader.model.will(*REFUND)
    telegram = BotApi(per_second=50)
    variables = telegram.env | {"TELEGRAM_ALLOWED_USERS": "1"}
    try:
        with reader.serving(reader.block("bot.py"), variables):
            telegram.send(1, "Refund order A1")
            wait_for(lambda: QUESTION in str(telegram.sent), 120)
            assert reader.refunds() == 0
            telegram.send(1, "yes")
            wait_for(lambda: "All done." in str(telegram.sent))
    finally:
        telegram.server.close()
    assert reader.refunds() == 1


def refund_over_http(reader):
    def get(path):
        with suppress(httpx.ConnectError):
            return client.get(path).json()

    reader.model.will(*REFUND)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    key, line = "k" * 32, reader.block("api.py").replace("8000", port)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
    client.headers["Authorization"] = f"Bearer {key}"
    with client, reader.serving(line, {"AGENT_API_KEYS": key}):
        wait_for(lambda: get("/health"), 120)
        task = "/tasks/" + client.post("/tasks", json={"prompt": "Refund A1"}).json()["task_id"]
        assert wait_for(lambda: get(task)["question"], 120) == QUESTION
        assert reader.refunds() == 0
        client.post(f"{task}/answer", json={"answer": "yes"})
        wait_for(lambda: get(task)["status"] == "success")
    assert reader.refunds() == 1


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
@pytest.mark.parametrize("way", ["cp ", '"../mini-agent"'], ids=["copied", "installed"])
def test_the_recipe_works_from_an_empty_folder(way, tmp_path, model):
    reader = Reader(tmp_path, model)
    reader.start_project(way)

    model.will(act("find_order", order="A1"), act("find_order", order="B7"), finish())
    assert "Traceback" not in reader.run("python orders.py")
    told = [said(request["messages"][-1]) for request in model.requests[1:]]
    assert told == ["Result: A1 is one kettle, for $40.", "Error: KeyError('B7')"]
    assert "ORDERS[self.order]" in reader.run("try_tool.py", status=1)

    for answer, paid in [("no\n", 0), ("yes\n", 1)]:
        model.will(*REFUND)
        assert QUESTION in reader.run("python shop.py", answer)
        assert reader.refunds() == paid

    assert "3 passed" in reader.run("test_shop.py")
    refund_in_a_chat(reader)
    if way != "cp ":
        refund_over_http(reader)

    shop = reader.folder / "shop.py"
    shop.write_text(re.sub(r" +if not .*\n.*\n", "", shop.read_text()))
    assert "2 failed" in reader.run("test_shop.py", status=1)


@pytest.mark.parametrize("name", ["recipe", "work"])
def test_both_languages_hold_the_same_code_and_commands(name):
    assert outline(f"docs/{name}.md") == outline(f"docs/{name}.zh.md")


@pytest.mark.parametrize(
    "source", [page for page in refresh.PAGES if ".zh" in page.name], ids=lambda page: page.name
)
def test_a_chinese_page_marks_its_links_to_english_ones(source):
    """Links that are listed with 、 between them share one mark."""
    link = r"\[[^\]]*\]\([^)]*\)"
    text = re.sub(f"{link}(、{link})*（英文）", "", read(source))
    targets = re.findall(r"\]\((?!https?:)([^)#]*\.md)", text.replace("[English](README.md)", ""))
    assert not [target for target in targets if ".zh" not in target]
