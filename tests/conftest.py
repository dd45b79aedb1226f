import json
import os
import shutil
import signal
import sys

import pg_server
import pytest
from hypothesis import settings as hypothesis_settings
from shells import KEY, ME, OTHER_KEY, YOU, Api, Web
from support import ROOT, FakeModel, Service, Shell, act, events_of, finish, observations

from mini_agent.cli.stages import stage
from mini_agent.demo.bot_api import TOKEN, BotApi
from mini_agent.settings import Settings

# A background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Or each of the hundreds of processes that the tests start would compile our code again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["LANGUAGE"] = "en"  # the tests read English, whatever the locale
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """The quick tests often wait, for a retry or a rate limit. Two more workers fill the gaps."""
    return (yield) + 2 * (config.option.markexpr == "not slow")


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(config, items):
    """A test is slow if it takes one of these fixtures, or a parameter that chooses Postgres."""
    if config.option.markexpr != "live":  # a key in the environment must not be spent unasked
        items[:] = [item for item in items if not item.get_closest_marker("live")]
    for item in items:
        cases = item.callspec.params.values() if hasattr(item, "callspec") else []
        if "v12-postgres" in cases or {"postgres", "page", "gguf"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def model():
    fake = FakeModel()
    yield fake
    fake.server.close()


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "work").mkdir()
    return folder


@pytest.fixture
def shell(work, tmp_path, model):
    return Shell(work, tmp_path / "home", model.url)


@pytest.fixture(scope="session")
def postgres():
    with pg_server.started() as server:
        if not server:
            pytest.skip("needs Postgres: install Debian's postgresql, or put initdb on PATH")
        yield server


@pytest.fixture
def shared(shell, postgres):
    """Puts the shell's processes on a new database in Postgres."""
    shell.env["AGENT_DATABASE_URL"] = postgres.new_database()


@pytest.fixture(params=["v11", pytest.param("v12-sqlite", marks=pytest.mark.slow), "v12-postgres"])
def backend(request):
    """The flags that choose a shell's queue."""
    if request.param.endswith("postgres"):
        request.getfixturevalue("shared")
    return ["--stage", request.param[:3]]


@pytest.fixture
def build(work, tmp_path, model):
    """Build a stage's agent in this process. Nobody answers its questions."""

    async def nobody(question, options):
        return None

    def build(name, **overrides):
        defaults = {"workdir": work, "home": tmp_path / "home", "base_url": model.url, "env": {}}
        agent = stage(name).build(Settings(**defaults | {"max_steps": 200} | overrides))
        agent.ask = nobody
        return agent

    return build


@pytest.fixture
def use(model):
    """Have an agent call one tool, and return the observation."""

    def use(agent, tool, **arguments):
        model.will(act(tool, **arguments), finish())
        return observations(events_of(agent))[0]

    return use


@pytest.fixture
def telegram():
    telegram = BotApi(per_second=50)
    yield telegram
    telegram.server.close()


@pytest.fixture
def bot(shell, telegram, backend):
    bot = Service(
        shell, "telegram", *backend, TELEGRAM_ALLOWED_USERS=f"{ME}, {YOU}", **telegram.env
    )
    yield bot
    bot.kill()
    secret = TOKEN.partition(":")[2]
    assert secret not in bot.logged() and secret.encode() not in bot.stored()


@pytest.fixture
def api(shell, backend):
    api = Api(shell, "serve", *backend, "--port", "0", AGENT_API_KEYS=f"{KEY},{OTHER_KEY}")
    yield api
    api.kill()
    assert KEY not in api.logged() and KEY.encode() not in api.stored()


@pytest.fixture
def web(shell):
    web = Web(shell, "web", "--port", "0")
    yield web
    web.kill()
    assert "Traceback" not in web.logged()


@pytest.fixture
def served(shell):
    """`mini-agent serve`, with its usual agent."""
    api = Api(shell, "serve", "--port", "0", AGENT_API_KEYS=f"{KEY},{OTHER_KEY}")
    yield api
    api.kill()


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=["--no-proxy-server"])
        yield browser.new_page(viewport={"width": 375, "height": 700}, offline=True)


@pytest.fixture
def paying(work):
    """An MCP file for a server whose `pay` adds a line to a log."""
    log = work.parent / "calls"
    odd = {"command": sys.executable, "args": [str(ROOT / "tests/odd_server.py")]}

    def paying(**more):
        (config := work.parent / "mcp.json").write_text(
            json.dumps({"mcpServers": {"odd": odd | more}})
        )
        return log, config

    return paying
