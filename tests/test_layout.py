"""The shape of the source: few loose modules, imports that run one way, and real types."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest
from support import ROOT, environment

from mini_agent import old_names

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in [*ROOT.glob("v??_*.py"), *(ROOT / "mini_agent").rglob("*.py")]
}


def imported(path):
    """The names that a file imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                whole = f"{node.module}.{each.name}"
                is_module = whole in SOURCES or whole[11:] in old_names.MODULES
                yield whole if is_module else node.module


def test_the_top_of_the_package_has_at_most_ten_modules():
    assert len(list((ROOT / "mini_agent").glob("*.py"))) <= 10


def test_imports_run_one_way_and_use_todays_names():
    graph = {name: set(imported(path)) for name, path in SOURCES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # it raises, naming the circle
    for name, imports in graph.items():
        ours = {each for each in imports if re.match(r"mini_agent|v\d\d_", each)}
        assert ours <= set(SOURCES), name
        assert name.startswith("v") or not any(each.startswith("v") for each in ours), name


def test_the_agent_and_its_workspace_are_never_any():
    for name, path in SOURCES.items():
        assert not re.search(r"\b(agent|workspace|sandbox): Any", path.read_text("utf-8")), name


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
