"""Chinese for the person, and English for the model."""

import ast
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, act, finish

from mini_agent.person import language
from mini_agent.text import language_of

HAN = re.compile(r"[\u4e00-\u9fff]")
TABLES = tomllib.loads(language.CATALOGUE.read_text(encoding="utf-8"))
FILES = [*ROOT.glob("v??_*.py"), *ROOT.glob("further/*.py"), *(ROOT / "mini_agent").rglob("*.py")]
NODES = [node for path in FILES for node in ast.walk(ast.parse(path.read_bytes()))]
CHINESE = language.Voice("zh")


def literal(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(literal(part) or "1" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("总结一下sales.csv", "zh"),
        ("把 report.docx 改成 PDF", "zh"),
        ("Summarise 上半年销售.xlsx in one line", "en"),
        ("Sum the 销售额 column", "en"),
        ("売上を合計してください", "en"),
        ("yes", ""),
        ("Read 上半年销售.xlsx", ""),
    ],
)
def test_the_language_of_a_task(text, expected):
    assert language_of(text) == expected


def test_every_template_is_still_in_the_source_and_can_be_filled():
    source = "\n".join(literal(node) for node in NODES if isinstance(node, ast.Constant))
    for table, pairs in TABLES.items():
        for english in pairs:
            phrases = re.findall(r"[A-Za-z][A-Za-z ]+[a-z]", english)
            assert all(phrase in source for phrase in phrases), english
            assert HAN.search(CHINESE(language.SLOT.sub("1", english), table)), english


def test_whatever_is_said_in_so_many_words_has_a_translation():
    """The five files, run bare, speak only English."""
    for node in (n for path in FILES[5:] for n in ast.walk(ast.parse(path.read_bytes()))):
        name = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        if name in ("say", "notify", "read_line", "Stop") and node.args:
            text = literal(node.args[-1 if name == "Stop" and node.args[1:] else 0])
            for line in text.splitlines():
                if re.search(r"[A-Za-z]{2} [a-z]{2}", line) and not line.startswith("$"):
                    table = "answers" if name == "Stop" else "lines"
                    table = literal(node.args[1]) if name == "say" and node.args[1:] else table
                    assert HAN.search(CHINESE(line, table)), line


@given(st.text(st.characters(exclude_categories=("Cc", "Cs", "Z")), min_size=1))
def test_a_name_in_a_message_is_kept_as_it_is(name):
    assert CHINESE(f"Put {name} in the sandbox.") == f"已把 {name} 放进沙箱。"


@pytest.mark.parametrize("how", [["写个便条"], ["Write a note", "--lang", "zh"]])
def test_the_person_hears_chinese_and_the_model_english(how, shell, model):
    writes = [act("write_file", path=path, content="x") for path in ("../a", "Stopped.txt")]
    model.will(*writes, finish("Stopped."))
    done = shell.run("v03", *how, stdin="是\n")
    assert all(HAN.search(line) for line in done.stderr.splitlines() if line.strip() != "+x")
    assert "回答 Stopped.\n" in done.stdout and "已写入 1 个文件" in done.stderr
    assert not HAN.search(str(model.requests[-1]).replace(how[0], ""))


def test_a_mistake_in_the_settings_is_explained_in_chinese(shell):
    done = shell.run("v03", "写个便条", "--model", "deepseek:x", env={"DEEPSEEK_API_KEY": ""})
    assert done.returncode == 2 and done.stderr.startswith("出错了：请在环境变量")
