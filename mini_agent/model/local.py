"""`--model local`: llama.cpp's server on loopback, in a child process that ends when we do."""

import atexit
import functools
import importlib.util
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.protocols import Endpoint

REPOSITORY, FILE, SIZE = "unsloth/Qwen3.5-4B-GGUF", "Qwen3.5-4B-Q4_K_M.gguf", "2.7 GB"
SERVER = Path(__file__).with_name("local_server.py")


@functools.cache
def serve(name: str) -> Endpoint:
    """Start the server for a .gguf file, or with no name for the default model."""
    if not importlib.util.find_spec("xllamacpp"):
        raise UserError('--model local needs its extra. Run: pip install ".[local]"')
    path = Path(name).expanduser() if name else download()
    if not path.is_file():
        raise UserError(f"There is no model file {path}. Give the path of a .gguf file.")
    keyboard.say(f"Starting {path.name} on this computer.")
    key = secrets.token_urlsafe()  # or any web page could use the model
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", str(SERVER), str(path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # Ctrl-C stops a task, and not the model
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        assert child.stdin and child.stdout
        atexit.register(child.kill)
        print(key, file=child.stdin, flush=True)
        if not (address := child.stdout.readline().strip()):
            log.seek(0)
            said = next((line for line in log if "error" in line.lower()), "it stopped").strip()
            raise UserError(f"Cannot load {path} ({said[:200]}). Use a whole .gguf chat model.")
    return Endpoint(path.stem, f"{address}/v1", key, "local")


def download() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    keyboard.say(f"Downloading {FILE} ({SIZE}, Apache-2.0) from {REPOSITORY}, once. Ctrl-C stops.")
    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # the hub's own, its HTTP library's, or a full disk
        fix = "Set HF_ENDPOINT to a mirror, or fetch a model yourself and use --model local:FILE"
        raise UserError(f"Cannot download {FILE} ({type(error).__name__}). {fix}.") from error
