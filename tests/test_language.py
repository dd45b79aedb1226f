"""Chinese for the person, and English for the model."""

import argparse
import ast
import inspect
import re
import sys
import tomllib
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, act, failure, finish

from mini_agent.cli import checkup, commands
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
    source += inspect.getsource(argparse)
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


def english_in(text):
    """Lines with no Chinese, and runs of English words in the others. Commands are not English."""
    lines = [line for line in text.splitlines() if line.strip()]
    prose = r"(?<![-\w])[a-z]+ [a-z]+ [a-z]+\b"
    return [line for line in lines if not HAN.search(line) or re.search(prose, line)]


@pytest.mark.parametrize("name", ["", *commands.COMMANDS])
def test_no_help_lacks_a_translation(name, monkeypatch, capsys):
    monkeypatch.setattr(language.voice, "chosen", "zh")
    monkeypatch.setenv("COLUMNS", "1000")
    with pytest.raises(SystemExit):
        commands.COMMANDS.get(name, commands.run)(["--help"])
    shown = capsys.readouterr().out
    assert shown.startswith("用法： mini-agent") and "--lang" in shown
    flags_alone = r"(?m)^  (-[-\w]+|\{\S+\}|[\w.]+)( [A-Z]+| \{\S+\})?$"
    assert not english_in(re.sub(flags_alone, "", shown))


def test_no_line_of_the_doctor_lacks_a_translation():
    said = list(checkup.RUNGS.values())
    for node in ast.walk(ast.parse(inspect.getsource(checkup))):
        if isinstance(node, ast.Return):
            said.append(literal(node.value))
        elif isinstance(node, ast.Raise):
            said.append(literal(node.exc.args[0]))
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
            said.append(literal(node.value.elts[-1]))
    assert len(said := list(filter(None, said))) > 15
    assert not english_in(CHINESE("\n".join(said)))


BROKEN = {"TELEGRAM_BOT_TOKEN": "1:x", "TELEGRAM_ALLOWED_USERS": "me", "AGENT_API_KEYS": "short"}


@pytest.mark.parametrize(
    ("reply", "env"),
    [(finish(), {}), ({"word": "ready"}, {}), ("Hello!", {}), (failure(401, "No."), BROKEN)],
)
def test_the_doctor_speaks_chinese(reply, env, shell, model):
    model.will(reply)
    shown = shell.run("cli", "doctor", "--lang", "zh", env=env).stdout
    findings = [line.split(maxsplit=2) for line in shown.splitlines()]
    assert len(findings) == 7 and all(HAN.search(verdict) for verdict, _, _ in findings)
    assert not english_in("\n".join(text for _, _, text in findings))


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "en_US.UTF-8"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh_CN:en"}, "zh"),
        ({}, "zh"),  # as on Windows
    ],
)
def test_the_language_of_a_locale(variables, expected, monkeypatch):
    monkeypatch.setattr(language.locale, "setlocale", lambda _: "Chinese (Simplified)_China.936")
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert language.language_of_locale() == expected


@pytest.mark.slow
def test_the_locale_alone_is_enough_and_a_choice_beats_it(shell, model, work):
    env = {"LANGUAGE": "", "LC_ALL": "", "LC_MESSAGES": "zh_CN.UTF-8"}
    model.will(finish())
    for command in (["--help"], ["doctor"], ["grade", "--", sys.executable, "-c", ""]):
        assert HAN.search(shell.run("cli", *command, env=env).stdout.partition("\n")[0])
    assert shell.run("cli", "--help", "--lang", "en", env=env).stdout.startswith("usage")
    (work / ".env").write_text("AGENT_LANG=zh")
    assert shell.run("cli", "parse", "--help").stdout.startswith("用法")


def test_an_ofd_invoice_is_refused_with_the_way_to_its_pdf(shell, work):
    with zipfile.ZipFile(work / "发票.ofd", "w") as invoice:
        invoice.writestr("OFD.xml", "<OFD/>")
    done = shell.run("cli", "parse", "发票.ofd", "--lang", "zh")
    assert done.returncode == 2 and "这是 OFD 文件" in done.stderr and "发票的 PDF" in done.stderr
