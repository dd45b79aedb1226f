"""Each exercise's test fails on its starter, for want of the work, and passes on its solution."""

import ast
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import ROOT, environment

HAN = re.compile(r"[\u4e00-\u9fff]")


@pytest.mark.slow
@pytest.mark.parametrize("solved", ["", "1"])
def test_starters_fail_and_solutions_pass(solved, tmp_path):
    command = [sys.executable, "-m", "pytest", "exercises", f"--junitxml={tmp_path / 'report.xml'}"]
    env = environment(SOLUTIONS=solved, LANGUAGE="zh_CN")
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True)
    cases = ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")
    assert len(cases) == len(list(ROOT.glob("exercises/ex*.py"))) == 15
    for case in cases:
        problems = [child.get("message", "") for child in case]
        assert len(problems) == (not solved), done.stdout.decode()
        assert all(text.startswith(("assert", "AssertionError")) for text in problems), problems
        assert all(HAN.search(text.partition("\n")[0]) for text in problems), problems


def test_each_task_and_each_failure_is_in_chinese_too():
    for path in ROOT.glob("exercises/*.py"):
        tree = ast.parse(path.read_bytes())
        assert HAN.search(ast.get_docstring(tree)), path
        for node in ast.walk(tree):
            if isinstance(node, ast.Assert):
                assert node.msg and HAN.search(ast.unparse(node.msg)), node.lineno
