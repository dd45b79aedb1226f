"""v09 on new sentences: how many does code flag, and how many does the meaning check doubt?

A stand-in takes a case's steps, and writes each sentence to a file of its own. claims.json is
model-labelled. Run: python benchmarks/bench_claims.py FOLDER [--model MODEL]

Each question of the meaning check is left in FOLDER as N.txt. Its answer is read from N.json,
which MODEL writes, or anything else that is given the question.
"""

import argparse
import asyncio
import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import v09_verify as v09
from mini_agent.checking import meaning
from mini_agent.errors import UserError
from mini_agent.model import scripted
from mini_agent.model.consulting import consult
from mini_agent.model.loopback import Request, Server
from mini_agent.settings import Settings

LABELS = ("right", "wrong", "misplaced")
FINISH = {"tool": "finish", "answer": "Done."}


async def played(
    case: dict[str, Any], texts: dict[str, str], root: Path
) -> tuple[set[str], list[str]]:
    """The files that code flagged, and the two messages of the question."""
    for name, text in case["files"].items():
        (root / name).write_text(text, encoding="utf-8")
    tables = [name for name in case["files"] if name.endswith(".csv")]
    writes = [
        {"tool": "write_file", "path": p, "content": t, "paths": tables} for p, t in texts.items()
    ]
    actions, question = [*case["steps"], *writes], list[str]()

    def respond(http: Request) -> tuple[int, Any]:
        request = json.loads(http.body)
        if request["messages"][0]["content"].startswith(meaning.TASK):
            question[:] = [each["content"] for each in request["messages"]]
            return 200, scripted.completion(request, {})
        action = actions.pop(0) if actions else FINISH
        return 200, scripted.completion(request, {"thought": "Next.", "action": action})

    env = {"OPENAI_BASE_URL": Server(respond).url, "OPENAI_API_KEY": "none"}
    agent = v09.build(Settings(workdir=root, home=root / ".home", max_steps=99, env=env))
    *_, stop = [event async for event in agent.run(case["task"])]
    return {c["file"] for c in vars(stop)["checks"] if c["level"] == "unverified"}, question


async def judged(model: str, question: str, root: Path) -> str:
    agent = v09.build(Settings(workdir=root, home=root / ".home", model=model))
    try:
        return (await consult(agent, meaning.TASK, question, meaning.Review, 1)).model_dump_json()
    except UserError:
        return "{}"


async def main(cases: Path, folder: Path, model: str, short: bool) -> None:
    counts = Counter[tuple[str, str, str]]()
    folder.mkdir(parents=True, exist_ok=True)
    for number, case in enumerate(json.loads(cases.read_bytes()), 1):
        if short:
            case |= {"right": case["right"][:4], "wrong": [], "misplaced": case["misplaced"][::5]}
        labelled = [(label, text) for label in LABELS for text in case[label]]
        random.Random(number).shuffle(labelled)
        files = {f"s{n}.md": each for n, each in enumerate(labelled)}
        answer = folder / f"{number}.json"
        with tempfile.TemporaryDirectory() as root:
            texts = {name: text for name, (_, text) in files.items()}
            flagged, question = await played(case, texts, Path(root))
            answer.with_suffix(".txt").write_text("\n\n".join(question), encoding="utf-8")
            if model and not answer.exists():
                answer.write_text(await judged(model, question[1], Path(root)), encoding="utf-8")
        items = dict(re.findall(r"(?m)^# Item (\d+), in (.*)", question[1]))
        review = json.loads(answer.read_bytes()) if answer.exists() else {}
        doubted = {items.get(str(each["item"])) for each in review.get("objections", [])}
        for name, (label, text) in files.items():
            verdict = "flagged" if name in flagged else "doubted" if name in doubted else "passed"
            counts[case["language"], label, verdict] += 1
            if (label == "right") != (verdict == "passed") and (review or label != "misplaced"):
                print(f"{label}, but {verdict}: {text}")
    for language in ("en", "zh"):
        for label in LABELS:
            found = (f"{counts[language, label, v]} {v}" for v in ("flagged", "doubted", "passed"))
            print(f"{language} {label}: {', '.join(found)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="")
    parser.add_argument("--short", action="store_true", help="six sentences a case")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("claims.json"))
    asyncio.run(main(**vars(parser.parse_args())))
