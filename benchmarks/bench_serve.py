"""200 users at once against `mini-agent serve`, with a scripted model that takes a second a call.

Each user uploads a file, then runs ten tasks of two model calls (read the file, answer), polling
about once a second. The model, the clients and the server all share this machine. Linux only.
With the argument v12, it serves that stage on SQLite, and each user runs four tasks.
"""

import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mini_agent.model.loopback import Request, Respond, Server
from mini_agent.model.scripted import completion

STAGE = "v12" if "v12" in sys.argv else "v11"
USERS, TASKS_EACH = 200, 4 if STAGE == "v12" else 10
RAMP_SECONDS = 2  # over which the users arrive


def model(request: Request) -> tuple[int, Any]:
    body = json.loads(request.body)
    time.sleep(1)
    said = [message["content"] for message in body["messages"] if message["role"] == "user"]
    action = {"tool": "read_file", "path": "downloads/me.txt"}
    if said[-1].startswith("Result"):  # name every user that this conversation has heard of
        action = {"tool": "finish", "answer": " ".join(set(re.findall(r"user\d+", str(said))))}
    return 200, completion(body, {"thought": "", "action": action})


class Load:
    def __init__(self, port: int, pid: int) -> None:
        self.port, self.pid = port, pid
        self.waits: list[float] = []
        self.memory: list[str] = []
        self.ended = self.right = 0

    async def user(self, number: int) -> None:
        await asyncio.sleep(RAMP_SECONDS * number / USERS)
        chance = random.Random(number)
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)

        async def call(line: str, body: str = "", kind: str = "application/json") -> Any:
            """HTTP by hand: a full client would take the CPU that the server needs."""
            head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {number:032}\r\n"
            head += f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write((head + body).encode())
            headers = (await reader.readuntil(b"\r\n\r\n")).decode()
            return json.loads(
                await reader.readexactly(int(re.findall(r"length: (\d+)", headers)[0]))
            )

        part = 'Content-Disposition: form-data; name="file"; filename="me.txt"'
        form = f"--x\r\n{part}\r\n\r\nuser{number}\r\n--x--\r\n"
        await call("POST /files", form, "multipart/form-data; boundary=x")
        for _ in range(TASKS_EACH):
            task = await call("POST /tasks", json.dumps({"prompt": f"I am user{number}"}))
            result: Any = {"status": "pending"}
            while result["status"] == "pending":
                await asyncio.sleep(chance.uniform(0.5, 1.5))
                started = time.perf_counter()
                result = await call(f"GET /tasks/{task['task_id']}")
                self.waits.append(time.perf_counter() - started)
            self.ended += 1
            self.right += result["status"] == "success" and result["output"][1] == f"user{number}"
            if self.ended % 400 == 0:
                kilobytes = re.findall(
                    r"VmRSS:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text()
                )
                self.memory.append(f"{int(kilobytes[0]) / 1024:.0f}")
        writer.close()

    async def run(self) -> None:
        started = time.perf_counter()
        await asyncio.gather(*map(self.user, range(USERS)))
        cuts = [f"{wait * 1000:.0f} ms" for wait in statistics.quantiles(self.waits, n=100)]
        print(f"{self.right} of {self.ended} tasks right, in {time.perf_counter() - started:.0f} s")
        print(
            f"{len(self.waits)} status requests: median {cuts[49]}, p95 {cuts[94]}, p99 {cuts[98]}"
        )
        print(f"MB after every 400 tasks: {', '.join(self.memory)}")


@contextmanager
def serving(respond: Respond, users: int) -> Iterator[tuple[int, int]]:
    """The port and process id of a server, whose keys are the numbers up to `users`."""
    keys = ",".join(f"{number:032}" for number in range(users))
    flags = ["--stage", STAGE, "--port", "0", "--model", "scripted"]
    command = [
        sys.executable,
        "-m",
        "mini_agent",
        "serve",
        *flags,
        "--base-url",
        Server(respond).url,
    ]
    with tempfile.TemporaryDirectory() as home, (log := Path(home, "log")).open("w") as file:
        ours = {"AGENT_HOME": home, "AGENT_API_KEYS": keys, "AGENT_MAX_PARALLEL": str(users)}
        with subprocess.Popen(command, env=os.environ | ours, stderr=file, cwd=home) as server:
            try:
                while "Started server" not in log.read_text():
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield int(re.findall(r":(\d+)/docs", log.read_text())[0]), server.pid
            finally:
                server.terminate()


if __name__ == "__main__":
    with serving(model, USERS) as place:
        asyncio.run(Load(*place).run())
