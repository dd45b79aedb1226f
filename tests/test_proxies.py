"""Loopback never goes through a proxy, and the rest does. Every proxy here is on loopback."""

import socket
import socketserver
import sys
import threading
from contextlib import suppress

import pytest
from fake_cloud import FakeCloud
from support import ROOT

from mini_agent import proxies
from mini_agent.errors import UserError
from mini_agent.model.loopback import Server

SPELLINGS = [
    ("http_proxy", "http"),
    pytest.param("all_proxy", "socks5", marks=pytest.mark.slow),
    pytest.param("ALL_PROXY", "socks", marks=pytest.mark.slow),
]


@pytest.fixture(autouse=True)
def no_proxy_of_ours(shell, monkeypatch):
    for name in [name for name in shell.env if name.lower().endswith("_proxy")]:
        del shell.env[name]
        monkeypatch.delenv(name)


@pytest.fixture
def trap():
    """A proxy that lets nothing through."""
    server = Server(lambda request: (502, {}))
    yield f"127.0.0.1:{server.server_port}"
    server.close()


@pytest.mark.parametrize(("variable", "scheme"), SPELLINGS)
def test_every_client_reaches_loopback_directly(variable, scheme, trap, shell, telegram):
    cloud = FakeCloud()
    env = {variable: f"{scheme}://{trap}", "TELEGRAM_ALLOWED_USERS": "1"} | cloud.env | telegram.env
    assert shell.run("cli", "doctor", env=env).returncode == 0
    assert shell.run("cli", "demo", "--stage", "v01", env=env).returncode == 0
    cloud.server.close()


def test_so_does_a_program_under_grade(trap, shell):
    agent = [sys.executable, "-S", ROOT / "tests/flawed_agent.py", "none"]
    assert shell.run("cli", "grade", "--", *agent, env={"http_proxy": trap}).returncode == 0


@pytest.mark.parametrize("stage", ["v01", "v02"])
def test_a_hosted_model_is_reached_through_socks(stage, shell, model):
    asked = []

    class Socks(socketserver.BaseRequestHandler):
        """Whatever host is asked for, it connects to the stand-in model."""

        def handle(self):
            self.request.recv(100)
            self.request.sendall(b"\5\0")
            asked.append(self.request.recv(300)[5:-2])
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(model.server.server_address) as far:
                threading.Thread(target=pump, args=(self.request, far), daemon=True).start()
                pump(far, self.request)

    def pump(source, target):
        with suppress(OSError):  # the other direction has ended
            while data := source.recv(65536):
                target.sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        env = {"all_proxy": f"socks://127.0.0.1:{proxy.server_address[1]}", "OPENAI_API_KEY": "k"}
        flags = ["--stage", stage, "--base-url", "http://model.invalid/v1"]
        assert shell.run("cli", *flags, "Go", env=env).returncode == 0
    assert asked == [b"model.invalid"]


def test_exceptions_are_honoured_and_an_unusable_proxy_is_named(monkeypatch):
    monkeypatch.setenv("https_proxy", "socks4://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "inside.invalid")
    assert not any(map(proxies.for_url, ["https://a.inside.invalid", "https://[::1]:8/v1"]))
    assert proxies.variables()["no_proxy"].startswith("inside.invalid,127.0.0.1")
    with pytest.raises(UserError, match="socks4 proxy cannot"):
        proxies.for_url("https://outside.invalid")
