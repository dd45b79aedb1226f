"""Two users do the heaviest work allowed, while /health is polled and a third runs SELECT 1.

The model is scripted and instant. With the argument v12, it serves that stage on SQLite.
"""

import json
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import httpx
from bench_serve import serving

from mini_agent.model.loopback import Request
from mini_agent.model.scripted import completion

TEXT, TABLE, SMALL = "downloads/big.log", "downloads/big.csv", "downloads/small.csv"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
SHEET = {"name": "All", "sql": "SELECT * FROM big", "total": "Total"}
WORK: dict[str, dict[str, Any]] = {
    "Upload 100 MB": {},
    "Edit it": {"tool": "edit_file", "path": TEXT, "old": "START", "new": "BEGIN"},
    "Read it": {"tool": "read_file", "path": TEXT},
    "Search it": {"tool": "grep", "pattern": "nowhere", "path": TEXT},
    "A query that never ends": {"tool": "query", "paths": [SMALL], "sql": ENDLESS},
    "Query 200,000 rows": {"tool": "query", "paths": [TABLE], "sql": SHEET["sql"]},
    "Write and check them": {
        "tool": "write_xlsx",
        "path": "a.xlsx",
        "paths": [TABLE],
        "sheets": [SHEET],
    },
}
LIGHT = {"tool": "query", "paths": [SMALL], "sql": "SELECT 1"}


def model(request: Request) -> tuple[int, Any]:
    """The task is the action to take."""
    body = json.loads(request.body)
    said = body["messages"][-1]["content"].partition("\n")[0]
    action = json.loads(said) if said.startswith("{") else {"tool": "finish", "answer": "Done."}
    return 200, completion(body, {"thought": "", "action": action})


def client(port: int, user: int) -> httpx.Client:
    key = {"Authorization": f"Bearer {user:032}"}
    url = f"http://127.0.0.1:{port}"
    return httpx.Client(base_url=url, headers=key, timeout=600, trust_env=False, verify=False)


def upload(port: int, user: int, name: str, text: str) -> None:
    client(port, user).post("/files", files={"file": (name, text.encode())}).raise_for_status()


def do(port: int, user: int, action: dict[str, Any]) -> float:
    """The seconds that it took."""
    started, http = time.perf_counter(), client(port, user)
    if not action:
        upload(port, user, "big.log", "START\n" + "销售 line of the log\n" * 4_500_000)
        upload(
            port,
            user,
            "big.csv",
            "name,n,v\n" + "".join(f"r{n},{n},{n}.5\n" for n in range(200_000)),
        )
    else:
        task = http.post("/tasks", json={"prompt": json.dumps(action)}).json()["task_id"]
        events = http.get(f"/tasks/{task}/events").text
        assert '"reason": "done"' in events, events[-500:]
    return time.perf_counter() - started


def measure(port: int, action: dict[str, Any]) -> str:
    with ProcessPoolExecutor(2) as users, ThreadPoolExecutor(1) as third:
        heavy = [users.submit(do, port, user, action) for user in (0, 1)]

        def queries() -> list[float]:
            times = [do(port, 2, LIGHT)]
            while not all(each.done() for each in heavy):
                time.sleep(max(0, 2.1 - times[-1]))  # within the limit on tasks a minute
                times.append(do(port, 2, LIGHT))
            return times

        light, waits, http = third.submit(queries), [], client(port, 2)
        while not light.done():
            waits.append(http.get("/health").elapsed.total_seconds())
            time.sleep(0.02)
    longest = max(each.result() for each in heavy)
    return f"{longest:.0f} s | {max(waits) * 1000:.0f} ms | {max(light.result()):.2f} s"


if __name__ == "__main__":
    with serving(model, 3) as (port, _):
        for number in range(3):
            upload(port, number, "small.csv", "a,b\nx,1\n")
        do(port, 2, LIGHT)
        print(
            "| Two users at once | Takes | Slowest /health | Slowest SELECT 1 |\n|---|---|---|---|"
        )
        for name, action in WORK.items():
            print(f"| {name} | {measure(port, action)} |", flush=True)
