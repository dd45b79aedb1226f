"""What durability costs a step, how workers add up, and how soon a dead one's task moves."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import pg_server
from cluster import Cluster
from instant import Instant

SLOTS, FILES = 4, 40


def round_ms(stage: str) -> float:
    """From one model call to the next, reading a 2 KB file, with an instant model."""
    model = Instant(FILES)
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as home:
        for number in range(FILES):
            Path(work, f"file{number}.txt").write_text(f"START-{number} {'word ' * 410}")
        env = {"AGENT_HOME": home, "AGENT_BASE_URL": model.server.url}
        command = [sys.executable, "-m", "mini_agent", "--stage", stage, "--max-steps", "99", "Go"]
        with subprocess.Popen(
            [*command, "--json"], cwd=work, env=env, stdout=subprocess.DEVNULL
        ) as run:
            model.pid = run.pid
    times = [sample.at for sample in model.samples]
    return 1000 * median(b - a for a, b in zip(times, times[1:], strict=False))


def ready(cluster: Cluster, workers: int, users: int) -> None:
    for _ in range(workers):
        cluster.add_worker()
    for user in range(users):
        cluster.add_user(str(user))
    cluster.wait(lambda: all("slots" in cluster.logged(n) for n in range(workers)))


def throughput(url: str, workers: int) -> None:
    """Tasks of two one-second model calls and a write, twelve for each slot."""
    with closing(Cluster(url, 1, SLOTS)) as cluster:
        ready(cluster, workers, users=48)
        count, started = 12 * SLOTS * workers, time.monotonic()
        for number in range(count):
            cluster.submit(str(number % 48), f"task {number}")
        cluster.wait(lambda: cluster.ended()["done"] == count)
        print(f"{workers} worker(s): {count / (time.monotonic() - started):.2f} tasks a second")


def served_round(url: str) -> None:
    """A worker's own cost for a task, with an instant model, and how soon a task is taken over."""
    with closing(Cluster(url, 0, 16)) as cluster:
        ready(cluster, 1, users=48)
        size = "SELECT pg_database_size(current_database())"
        clock = ~cluster.workers[0][0].pid << 3 | 2  # Linux's clock for another process's CPU
        cpu, started = time.clock_gettime(clock), time.monotonic()
        for number in range(240):
            cluster.submit(str(number % 48), f"task {number}")
        cluster.wait(lambda: cluster.ended()["done"] == 240)
        rate, spent = 240 / (time.monotonic() - started), time.clock_gettime(clock) - cpu
        print(f"Instant model: {rate:.1f} tasks a second, {spent / 0.48:.0f} ms of CPU a round")
        cluster.submit("0", "task alone")
        cluster.wait(lambda: cluster.ended()["done"] == 241)
        gap = cluster.calls[-1][3] - cluster.calls[-2][3]
        print(f"A round on an idle worker: {1000 * gap:.0f} ms")
        [(before,)] = cluster.store.db.execute(size)
        cluster.add_user("new")
        print(
            f"An empty workspace: {(cluster.store.db.execute(size)[0][0] - before) / 1000:.0f} KB"
        )
        cluster.seconds = 30
        cluster.submit("0", "task slow")
        cluster.wait(lambda: cluster.calls[-1][0] == "task slow")
        cluster.add_worker()
        cluster.wait(lambda: "slots" in cluster.logged(1))
        cluster.workers[0][0].kill()
        killed = time.time()
        cluster.wait(lambda: cluster.calls[-1][2] == 1)
        print(f"A killed worker's task ran again after {cluster.calls[-1][3] - killed:.1f} s")


if __name__ == "__main__":
    with pg_server.started() as postgres:
        assert postgres, "Install Postgres first."
        for stage in ("v11", "v12"):
            print(f"{stage} on SQLite: {median(round_ms(stage) for _ in range(3)):.0f} ms a round")
        served_round(postgres.new_database())
        for workers in (1, 3):
            throughput(postgres.new_database(), workers)
