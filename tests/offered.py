"""What a tree offers to other programs. Run in a release's root, it prints that as JSON."""

import contextlib
import importlib
import inspect
import io
import json
import re
import sys
from pathlib import Path


def parameters(thing):
    """As in a signature: `name` is required, `name=` is optional, and `*` ends the positional."""
    try:
        signature = inspect.signature(thing)
    except (TypeError, ValueError):
        return []
    names = []
    for each in signature.parameters.values():
        if each.kind == each.KEYWORD_ONLY and "*" not in names:
            names.append("*")
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            names.append(each.name + "=" * (each.default is not each.empty))
    return names


def names():
    found = {}
    for path in sorted([*Path().glob("v??_*.py"), *Path("mini_agent").rglob("[a-z]*.py")]):
        module = importlib.import_module(".".join(path.with_suffix("").parts))
        if path.name.startswith("v"):  # a stage's own constants
            for name in re.findall(r"^([A-Z_]{2,})[: ]", path.read_text(encoding="utf-8"), re.M):
                found[f"{module.__name__}:{name}"] = []
        for name, thing in public(module):
            if callable(thing) and getattr(thing, "__module__", "") == module.__name__:
                found[f"{module.__name__}:{name}"] = parameters(thing)
                for member, value in public(thing) if inspect.isclass(thing) else []:
                    if inspect.isroutine(value) or isinstance(value, property):
                        method = getattr(thing, member)
                        found[f"{module.__name__}:{name}.{member}"] = parameters(method)
    return found


def public(owner):
    return [(name, value) for name, value in vars(owner).items() if not name.startswith("_")]


def flags():
    from mini_agent.cli import COMMANDS, run

    found = []
    for name, command in {"": run, **COMMANDS}.items():
        with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
            command(["--help"])
        usage = text.getvalue().partition("\n\n")[0]
        words = re.findall(r"--[\w-]+|(?<=[{,])\w+", usage)  # flags, and their choices
        found += [f"{name} {word}".strip() for word in ["", *words]]
    return found


def routes():
    from v06_api import create_app

    paths = create_app(None, [], []).openapi()["paths"]
    return [f"{method.upper()} {path}" for path in paths for method in paths[path]]


if __name__ == "__main__":
    sys.path.insert(0, "")
    signatures = {name: " ".join(each) for name, each in names().items()}
    print(json.dumps({"names": signatures, "flags": flags(), "routes": routes()}, indent=0))
