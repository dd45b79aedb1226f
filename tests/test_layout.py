"""The shape of the source: few loose modules, imports that run one way, and real types."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest
from support import ROOT, environment

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    .removesuffix(".__init__")
    .removeprefix("further."): path
    for path in [
        *ROOT.glob("v??_*.py"),
        *ROOT.glob("further/*.py"),
        *(ROOT / "mini_agent").rglob("*.py"),
    ]
}


def imported(path):
    """The names that a file imports, at its top or inside a function. The methods of `Settings`
    are the seam, and make parts from anywhere."""
    tree = ast.parse(path.read_bytes())
    tree.body = [node for node in tree.body if getattr(node, "name", "") != "Settings"]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                whole = f"{node.module}.{each.name}"
                is_module = whole in SOURCES
                yield whole if is_module else node.module


def test_the_top_of_the_package_has_few_modules():
    assert len(list((ROOT / "mini_agent").glob("*.py"))) <= 12


def test_imports_run_one_way_and_use_todays_names():
    graph = {name: set(imported(path)) for name, path in SOURCES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # it raises, naming the circle
    for name, imports in graph.items():
        ours = {each for each in imports if re.match(r"mini_agent|v\d\d_", each)}
        assert ours <= set(SOURCES), name
        assert name.startswith("v") or not any(each > "v06" for each in ours), name


def test_the_agent_and_its_workspace_are_never_any():
    for name, path in SOURCES.items():
        assert (
            not re.search(r"\b(agent|workspace|sandbox): Any", path.read_text("utf-8"))
            or name < "v06"
            and name[0] == "v"
        ), name


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("mini_agent.cli.commands", "openai pydantic rich"),
        ("v04_doc_tools", "docx openpyxl pptx pypdfium2 llama_cloud telegram"),
    ],
)
def test_large_libraries_wait_until_they_are_needed(module, unwanted):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    loaded = subprocess.check_output(command, env=environment(), text=True).split()
    assert not set(loaded) & set(unwanted.split())
