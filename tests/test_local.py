"""`--model local`, with a real model: SmolLM2-135M, downloaded once and converted."""

import json
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from support import environment, wait_for

from mini_agent.model.loopback import Server

pytest.importorskip("xllamacpp", reason='needs: pip install ".[local]"')


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    import to_gguf
    from huggingface_hub.errors import LocalEntryNotFoundError

    path = tmp_path_factory.mktemp("model") / "smollm2.gguf"
    try:
        to_gguf.convert("HuggingFaceTB/SmolLM2-135M-Instruct", path)
    except LocalEntryNotFoundError as error:
        pytest.skip(f"SmolLM2-135M could not be downloaded: {error}")
    return path


def test_a_real_model_is_held_to_the_schema(gguf, shell, work):
    """It is too small to be right. What the schema promises is only a valid action."""
    (work / "a.txt").write_text("Hello")
    flags = ["--json", "--max-steps", "1", "--model", f"local:{gguf}"]
    done = shell.run("v03", "Read a.txt.", *flags)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["type"] for event in events[:3]] == ["input", "thought", "action"]
    assert events[-1]["usage"]["output_tokens"] > 0
    assert "a strict schema" in shell.run("cli", "doctor", "--model", f"local:{gguf}").stdout


def test_the_server_wants_its_key_and_ends_with_its_parent(gguf):
    serve = f"print(local.serve({str(gguf)!r}).url, flush=True)"
    code = f"from mini_agent.model import local; {serve}; input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], env=environment(), **pipes) as parent:
        url = parent.stdout.readline().strip()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{url}/chat/completions", b"{}")
        parent.kill()

    def is_gone():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", int(url.split(":")[2].removesuffix("/v1"))))

    wait_for(is_gone)


def test_a_missing_or_broken_model_is_explained(shell, work):
    (work / "bad.gguf").write_text("not a model")
    hub = Server(lambda request: (403, {}))
    env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(work / "hub")}
    for name, said in [(":none.gguf", "no model file"), (":bad.gguf", "whole"), ("", "2.7 GB")]:
        done = shell.run("cli", "Go", "--model", f"local{name}", env=env)
        assert done.returncode == 2 and said in done.stderr
    hub.close()
