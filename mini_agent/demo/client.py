"""v06's demo: the real server, and a program that sends it one task. Each exchange is shown."""

import json
import re
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from mini_agent.demo import samples
from mini_agent.demo.scenario import Play
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.settings import Settings
from mini_agent.workspace import disk


def run(play: Play, settings: Settings) -> int:
    key = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        command = [sys.executable, "-m", "mini_agent", "serve", "--stage", "v04", "--port", "0"]
        command += ["--model", settings.model, "--base-url", settings.base_url]
        env = settings.without_postgres(AGENT_HOME=home, AGENT_API_KEYS=key, AGENT_LOG_LEVEL="INFO")
        with subprocess.Popen(command, env=env, stderr=log) as server:
            try:
                while not (
                    found := re.findall(r"(http:\S+)/docs", said := Path(log.name).read_text())
                ):
                    if server.poll() is not None:
                        raise UserError(said.strip().removeprefix("Error: "))
                    time.sleep(0.1)
                with httpx.Client(base_url=found[0], trust_env=False, timeout=60) as client:
                    return converse(client, key, play, settings.step)
            finally:
                server.terminate()


def converse(client: httpx.Client, key: str, play: Play, step: bool = False) -> int:
    def call(method: str, path: str, **content: Any) -> httpx.Response:
        reply = client.request(method, path, **content)
        sent = json.dumps(content["json"], ensure_ascii=False) if "json" in content else ""
        is_json = "json" in reply.headers.get("Content-Type", "")
        body = reply.text if is_json else f"({len(reply.content):,} bytes)"
        keyboard.show(f"> {method} {path} {sent}\n< {reply.status_code} {body}\n")
        if step:
            keyboard.read_line(keyboard.NEXT_ROUND)
        return reply

    call("GET", "/tasks")
    keyboard.say("From here on, each request carries Authorization: Bearer KEY.\n")
    client.headers["Authorization"] = f"Bearer {key}"
    name = samples.LANGUAGES[play.language].workbook
    call("POST", "/files", files={"file": (name, disk.read_given(play.folder / name))})
    task = "/tasks/" + call("POST", "/tasks", json={"prompt": play.task}).json()["task_id"]
    while (state := client.get(task).json())["status"] == "pending":
        if state["question"]:
            call("GET", task)
            answer = play.answers.pop(0) if play.answers else "Do what you think best."
            call("POST", f"{task}/answer", json={"answer": answer})
        time.sleep(0.5)
    for path in call("GET", task).json()["files"]:
        disk.replace(
            play.folder.resolve() / "received", path, call("GET", f"/files/{path}").content
        )
        keyboard.say(f"Saved {play.folder / 'received' / path}")
    return int(state["status"] != "success")
