"""What each agent adds to one task, reading ten 2 KB files, when the model takes no time.

Each agent is installed in an environment of its own under .venv/peers, once. Linux only.
Writes docs/images/overhead.svg.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from instant import Instant, Sample

ROOT = Path(__file__).parent.parent
HOMES = ROOT / ".venv/peers"
RUNS, FILES, LONG = 5, 10, 205
OURS = ["--json", "--max-steps", "999"]
AGENTS = {  # what to install, and what to run
    "floor": ("openai", ["benchmarks/peers/floor.py"]),
    "bare v03": (str(ROOT), ["v03_fs_sandbox.py", *OURS]),
    "v03": (str(ROOT), ["benchmarks/peers/package_v03.py", *OURS]),
    "full agent": (str(ROOT), ["further/v15_code.py", *OURS]),
    "smolagents": ("smolagents[openai]==1.26.*", ["benchmarks/peers/with_smolagents.py"]),
    "mini-swe-agent": ("mini-swe-agent==2.4.6", ["benchmarks/peers/with_mini_swe_agent.py"]),
    "LobsterX": ("lobsterx==0.2.1b0", ["benchmarks/peers/with_lobsterx.py"]),
}
ENVIRONMENT = {
    "OPENAI_API_KEY": "not-a-key",
    "AGENT_CONTEXT_TOKENS": "1000000",  # no compaction, so that the long runs compare
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MCP_USE_ANONYMIZED_TELEMETRY": "false",
    "PATH": os.environ["PATH"],
}
DEAF = socket.socket()
DEAF.bind(("127.0.0.1", 0))


def install(name: str) -> Path:
    home = HOMES / name.replace(" ", "-")
    if not (home / "ready").exists():
        # One Python for all, and LobsterX needs 3.13. Name yours in PEER_PYTHON.
        python, uv = os.getenv("PEER_PYTHON", "3.13"), [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--clear", "--python", python, home], check=True)
        wanted = ["--prerelease=allow"] * (name == "LobsterX") + [AGENTS[name][0]]
        subprocess.run([*uv, "pip", "install", "--python", home, *wanted], check=True)
        files = (path for path in home.rglob("*") if path.is_file() and not path.is_symlink())
        (home / "ready").write_text(str(sum(path.stat().st_size for path in files) / 1e6))
    return home


def run(name: str, files: int, code: str = "") -> tuple[float, list[Sample]]:
    """The start-up time, and a sample for each request."""
    model, (script, *flags) = Instant(files, code), AGENTS[name][1]
    command = [str(install(name) / "bin/python"), str(ROOT / script), "Read every file.", *flags]
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as home:
        for number in range(files):
            Path(work, f"file{number}.txt").write_text(f"START-{number} {'word ' * 410}"[:2048])
        env = ENVIRONMENT | {"OPENAI_BASE_URL": model.server.url, "HOME": home}
        # Some peers call home. A proxy that never listens keeps them on this computer.
        env |= dict.fromkeys(
            ("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{DEAF.getsockname()[1]}"
        )
        env["NO_PROXY"] = "127.0.0.1"
        started, quiet = time.monotonic(), subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=work, env=env, stdin=quiet, stdout=quiet)
        model.pid = process.pid
        status = process.wait(600)
    model.server.close()
    is_read = model.samples[-1].has_read >= (files - 1 if code else files)  # a result is cut
    assert status == 0 and is_read, f"{name} did not do the task"
    return model.samples[0].at - started, model.samples


def step_costs(samples: list[Sample]) -> list[float]:
    """CPU milliseconds from one file's arrival to the next one's."""
    firsts = {sample.has_read: sample.cpu for sample in reversed(samples)}
    return [(firsts[n + 1] - firsts[n]) * 1000 for n in range(1, len(firsts) - 1)]


def measure(name: str) -> dict[str, float]:
    start, samples = run(name, FILES)
    return {
        "Model calls": len(samples),
        "KB sent": sum(sample.size for sample in samples) / 1000,
        "CPU ms a step": median(step_costs(samples)),
        "Start-up s": start,
        "Memory MB": samples[-1].memory,
        "Installed MB": float((install(name) / "ready").read_text()),
    }


def plot(table: dict[str, dict[str, float]]) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "same"})
    figure, names = Figure((9, 2.4), layout="constrained"), list(table)[::-1]
    colours = ["#00796b" if AGENTS[name][0] == str(ROOT) else "#b0b7bc" for name in names]
    columns = ["KB sent", "CPU ms a step", "Start-up s", "Memory MB"]
    for axes, column in zip(figure.subplots(1, 4, sharey=True), columns, strict=True):
        bars = axes.barh(names, [table[name][column] for name in names], color=colours)
        axes.bar_label(bars, fmt="%.3g", padding=2)
        axes.set(title=column, xticks=[], frame_on=False)
        axes.margins(x=0.25)
        axes.tick_params(left=False)
    (ROOT / "docs/images").mkdir(exist_ok=True)
    figure.savefig(ROOT / "docs/images/overhead.svg", metadata={"Date": None, "Creator": None})


def in_one_script() -> str:
    """The same task, if the model writes one script that prints all the files, or only a count."""
    sizes = []
    for shown in ("text", "text[:8], len(text.split())"):
        code = f'for path in glob("*.txt"):\n    text = read_file(path)\n    print({shown})'
        samples = run("full agent", FILES, code)[1]
        sent = sum(sample.size for sample in samples)
        sizes.append(f"{len(samples)} calls, {sent / 1000:.3g} KB, about {sent // 4:,} tokens")
    return "One script that prints the files: {}. One that prints a line on each: {}.".format(
        *sizes
    )


def main() -> None:
    rounds = [{name: measure(name) for name in AGENTS} for _ in range(RUNS + 1)][1:]
    columns = list(rounds[0]["floor"])
    table = {n: {c: median(each[n][c] for each in rounds) for c in columns} for n in AGENTS}
    print(f"| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{value:.3g}' for value in row.values())} |")
    plot(table)
    print(f"\n{in_one_script()}")
    print("\n| | CPU ms at step 10 | At step 200 | Each request extends the last |")
    long_runs = [{name: run(name, LONG)[1] for name in list(AGENTS)[:4]} for _ in range(RUNS)]
    for name in long_runs[0]:
        costs = [step_costs(each[name]) for each in long_runs]
        early, late = (median(median(each[n : n + 10]) for each in costs) for n in (4, 194))
        extends = all(sample.extends for each in long_runs for sample in each[name])
        print(f"| {name} | {early:.2f} | {late:.2f} | {extends} |")


if __name__ == "__main__":
    main()
