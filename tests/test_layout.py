"""The shape of the source: few loose modules, imports that run one way, and real types."""

import ast
import graphlib
import pkgutil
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
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "_lazy":
            yield "mini_agent." + node.args[0].value.partition(":")[0]


def test_the_top_of_the_package_has_few_modules():
    assert len(list((ROOT / "mini_agent").glob("*.py"))) <= 12


def test_imports_run_one_way_and_use_todays_names():
    graph = {name: set(imported(path)) for name, path in SOURCES.items()}
    graphlib.TopologicalSorter(graph).prepare()  # it raises, naming the circle
    for name, imports in graph.items():
        ours = {each for each in imports if re.match(r"mini_agent|v\d\d_", each)}
        assert ours <= set(SOURCES), name
        assert name.startswith("v") or not any(each > "v06" for each in ours), name


def test_the_table_of_formats_names_real_functions():
    source = SOURCES["mini_agent.documents.formats"].read_text("utf-8")
    names = re.findall(r'_lazy\("(.+?)"\)', source)
    assert names and all(callable(pkgutil.resolve_name(f"mini_agent.{name}")) for name in names)


def test_no_two_folders_import_each_other():
    graph = {}
    for name, path in SOURCES.items():
        if name.startswith("mini_agent."):
            folder = name.split(".")[1]
            ours = (each for each in imported(path) if each.startswith("mini_agent."))
            graph.setdefault(folder, set()).update({each.split(".")[1] for each in ours} - {folder})
    graphlib.TopologicalSorter(graph).prepare()  # it raises, naming the circle


def sent_to_workers(module):
    """The modules of the functions that this one hands to another process."""
    tree = ast.parse(SOURCES[module].read_bytes())
    homes = {
        each.name: f"{node.module}.{each.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for each in node.names
    }
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("isolated" | "_isolated" | "aside"), [function, *_]):
                first, *rest = ast.unparse(function).split(".")
                if not rest:
                    yield homes[first].rpartition(".")[0] if first in homes else module
                elif homes.get(first) in SOURCES:  # or it is a method, and gets a thread
                    yield homes[first]


def stages_among(modules):
    return {name for name in modules if re.fullmatch(r"openai|v\d\d_\w+", name)}


def test_workers_import_no_stage():
    modules = {each for name in SOURCES for each in sent_to_workers(name)}
    assert {"mini_agent.tables.sql", "mini_agent.checking.outputs"} < modules
    # The table of formats imports these when a file needs them.
    modules |= {name for name in SOURCES if re.search(r"\.(readers|writers|editing\.sheets)", name)}
    code = f"import sys, mini_agent.worker, {', '.join(sorted(modules))}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert not stages_among(loaded.split())


@pytest.mark.parametrize("command", [["parse"], ["query", "SELECT sum(cost) FROM a"]])
def test_parse_and_query_import_no_stage(command, tmp_path):
    (tmp_path / "a.csv").write_text("item,cost\ndesk,731\n")
    python = [sys.executable, "-X", "importtime", "-m", "mini_agent"]
    options = {"cwd": tmp_path, "env": environment(), "capture_output": True, "text": True}
    done = subprocess.run([*python, *command, "a.csv"], check=True, **options)
    assert "731" in done.stdout and "mini_agent.documents.formats" in done.stderr
    assert not stages_among(done.stderr.split())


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
