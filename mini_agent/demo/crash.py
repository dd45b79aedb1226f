"""v12's demo: a real process is killed in the middle of a task, and started again."""

import json
import subprocess
import sys
import tempfile
from typing import Any

from mini_agent.demo.scenario import Play
from mini_agent.model import scripted
from mini_agent.model.loopback import Request, Server
from mini_agent.person import keyboard
from mini_agent.settings import Settings

KILL_AT = 2  # replies given


def run(title: str, stage: str, play: Play, settings: Settings) -> int:
    replies, given = scripted.parse_script(play.script.read_text("utf-8")).replies, []
    children: list[subprocess.Popen[bytes]] = []

    def respond(request: Request) -> tuple[int, Any]:
        body = json.loads(request.body)
        place = sum(message["role"] == "assistant" for message in body["messages"])
        if place == KILL_AT and len(children) == 1:
            children[0].kill()
            return 200, {}
        if settings.step and place:
            keyboard.read_line(keyboard.NEXT_ROUND)
        given.append(place)
        return 200, scripted.completion(body, replies[place])

    keyboard.say(f"\n===== {title}: {stage} =====")
    keyboard.say("The model is scripted: its replies come from a file. The tools are real.")
    model = ["--model", "scripted", "--base-url", Server(respond).url]
    command = [sys.executable, "-m", "mini_agent", "--stage", stage, "--sync", *model]
    command += ["--workdir", str(play.folder)]
    with tempfile.TemporaryDirectory() as home:
        env = settings.without_postgres(AGENT_HOME=home, TTY_INTERACTIVE="0")
        for last in (play.task, "--continue"):
            if children:
                keyboard.say(f"\n*** Killed. ***\n\n$ mini-agent --stage {stage} --continue")
            children.append(subprocess.Popen([*command, last], env=env, stdin=subprocess.DEVNULL))
            status = children[-1].wait()
    keyboard.say(f"The task takes {len(replies)} replies, and the model gave {len(given)}.")
    return status or int(len(given) != len(replies))
