"""An instant model that has any of the compared agents read files, and measures it meanwhile."""

import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from mini_agent.model import scripted
from mini_agent.model.loopback import Request, Server


class Sample(NamedTuple):
    """The agent's process, as one of its requests arrives."""

    at: float
    cpu: float
    memory: float
    size: int
    has_read: int  # files whose text is in the request
    extends: bool  # whether it starts with all of the request before


class Instant:
    def __init__(self, files: int, code: str = "") -> None:
        """With `code`, it runs that in place of reading the files."""
        self.files, self.code, self.pid = files, code, 0
        self.samples: list[Sample] = []
        self.earlier: dict[str, Any] = {}
        self.server = Server(self.respond, keep_alive=True)  # as a provider would

    def respond(self, http: Request) -> tuple[int, Any]:
        cpu = time.clock_gettime(~self.pid << 3 | 2)  # Linux's clock for another process's CPU
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]
        body, has_read = json.loads(http.body), len(set(re.findall(rb"START-\d+", http.body)))
        history = body.get("messages", [])[: len(self.earlier.get("messages", []))]
        extends = not self.earlier or body | {"messages": history} == self.earlier
        sample = Sample(time.monotonic(), cpu, int(peak) / 1024, len(http.body), has_read, extends)
        self.samples.append(sample)
        self.earlier = body
        path = f"file{has_read}.txt" if has_read < self.files else ""
        if "input" in body:
            return 200, for_lobsterx(body, path)
        chosen = action(body, "" if self.code else path)
        if self.code and len(self.samples) == 1:
            chosen = {"tool": "run_python", "code": self.code}
        reply = scripted.completion(body, {"thought": "Next.", "action": chosen})
        return 200, reply | {
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        }


def action(body: dict[str, Any], path: str) -> dict[str, str]:
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    if "bash" in tools:
        command = f"cat {path}" if path else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
        return {"tool": "bash", "command": command}
    last = "final_answer" if "final_answer" in tools else "finish"
    return {"tool": "read_file", "path": path} if path else {"tool": last, "answer": "Done."}


def for_lobsterx(body: dict[str, Any], path: str) -> dict[str, Any]:
    """It uses the Responses API, and asks apart for a thought, an action and an observation."""
    reply: dict[str, Any] = {"content": "Next."}
    if body["text"]["format"]["name"] == "Action":
        call = {"tool_name": "read_file", "tool_input": json.dumps({"file_path": path})}
        stop = {"stop_reason": "done", "final_output": "Done."}
        reply = {"action_type": "tool_call", "tool_call": call, "stop": None}
        reply = reply if path else {"action_type": "stop", "tool_call": None, "stop": stop}
    text = {"type": "output_text", "text": json.dumps(reply), "annotations": []}
    return {"output": [{"type": "message", "role": "assistant", "content": [text]}]}
