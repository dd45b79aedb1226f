"""The decoder, the editor, `.env` and path patterns."""

import argparse
import random
import shutil
import subprocess

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mini_agent import settings
from mini_agent.errors import UserError
from mini_agent.text import decode
from mini_agent.workspace import disk, patterns
from mini_agent.workspace.textfiles import replace_once

SAMPLES = [
    ("产品线,月份\r\nC线,5月", ["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    ("name,amount\nZoë,1", ["utf-16-le", "utf-16-be", "cp1252"]),
    ("姓名,部门\n张三,销售部", ["gbk"]),
    ("id,name\n1,上海", ["gbk"]),
    ("產品名稱,銷售額\n電腦,100", ["big5"]),
    ("姓名,地址\n陳大文,台北市", ["big5"]),
    ("商品,数量\nりんご,3\n東京,4", ["cp932"]),
    ("Größe;Preis\nMüller;5 €\ncafé – “déjà”", ["cp1252"]),
    ("São Paulo,Conceição", ["cp1252"]),
    ("Imię;Nazwisko\nLech;Wałęsa", ["cp1250"]),
    ("Şehir;İlçe\nİstanbul;Beyoğlu\nMuğla;Fethiye", ["cp1254"]),
    ("产品线,月份,收入\n" + "A,2026-01,1234.5\n" * 300, ["gbk", "utf-16"]),
    ("Имя;Город\nИван;Москва", ["cp1251"]),
    ("이름,부서,주소\n홍길동,영업부,서울특별시 강남구 테헤란로", ["cp949"]),
]


@pytest.mark.parametrize(
    ("text", "encoding"), [(t, e) for t, es in SAMPLES for e in es], ids=lambda each: each[:12]
)
def test_encodings(text, encoding):
    assert decode(text.encode(encoding)).text == text


@given(st.binary(max_size=200))
def test_any_bytes_are_decoded_or_refused(data):
    try:
        text, encoding, bom = decode(data)
    except UserError as error:
        assert "binary" in str(error) or "encoding" in str(error)
    else:
        assert data[len(bom) :].decode(encoding) == text


piece = st.lists(st.sampled_from(["销售", "数据", "ab", " ", "\n", "\r\n", ".*"]), max_size=8).map(
    "".join
)


@given(piece, piece, piece, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]))
def test_an_edit_leaves_every_other_byte_alone(before, new, after, encoding):
    assume("\n" not in new)
    data = f"报告{before}OLD{after}".encode(encoding)
    assert replace_once(data, "OLD", new) == f"报告{before}{new}{after}".encode(encoding)


def test_edits_follow_the_files_line_ends_and_count_matches():
    assert replace_once(b"a\r\nb\r\nc\n", "a\nb", "x\ny") == b"x\r\ny\r\nc\n"
    for old, message in [("aa", "Found 2"), ("z", "Found 0"), ("", "empty")]:
        with pytest.raises(UserError, match=message):
            replace_once(b"aaa", old, "")
    with pytest.raises(UserError, match="cp125., which has no '咖'"):
        replace_once("café".encode("cp1252"), "caf", "咖")


def test_env_files(tmp_path):
    lines = [
        "A=1",
        "# B=2",
        "export C='x # y'",
        'D = "q" # why',
        "E=a#b # c",
        "F=",
        "G= # none",
        "?",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    expected = {"A": "1", "C": "x # y", "D": "q", "E": "a#b", "F": "", "G": ""}
    assert settings.read_env(tmp_path / ".env") == expected


def test_flags_beat_the_environment_which_beats_the_env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("AGENT_MODEL=file\nAGENT_MAX_STEPS=1\nAGENT_MAX_TOKENS=1")
    monkeypatch.setenv("AGENT_MODEL", "environment")
    monkeypatch.setenv("AGENT_MAX_STEPS", "2")
    loaded = settings.load(argparse.Namespace(model="flag"))
    assert (loaded.model, loaded.max_steps, loaded.max_tokens) == ("flag", 2, 1)
    for flags in ({"max_steps": "0"}, {"max_seconds": "nan"}, {"max_cost": "1"}):
        with pytest.raises(UserError, match="above zero|needs prices"):
            settings.load(argparse.Namespace(**flags))


def test_glob():
    paths = ["a.csv", "b.XLSX", "d/a.csv", "d/e/f.txt"]
    assert patterns.glob("**/*", paths) == paths
    assert patterns.glob("*.{csv,xlsx}", paths) == paths[:2]
    assert patterns.glob("**/*.csv", paths) == ["a.csv", "d/a.csv"]
    assert patterns.glob("d/**", paths) == paths[2:]
    assert patterns.glob("*a" * 40 + "b", ["a" * 200]) == []
    with pytest.raises(UserError, match="too many"):
        patterns.glob("{a,b}" * 20, paths)


@pytest.mark.parametrize(
    ("rule", "path"),
    [("*a" * 40 + "b", "a" * 200), ("**/a/" * 14 + "b", "a/" * 40 + "c"), ("*\\", "a"), ("/", "a")],
)
def test_an_odd_gitignore_rule_neither_hangs_nor_hides(rule, path):
    assert not patterns.is_ignored(patterns.ignore_rules(rule, ""), path, False)


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference, and is not installed")
def test_gitignore_agrees_with_git(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for folder in ("", "a/", "b/", "a/b/", "b/a/a/"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name in ("x.log", "y.txt", "#z"):
            (tmp_path / folder / name).touch()
    chance = random.Random(0)
    names = ["a", "b", "*", "**", "*.log", "y.txt", "[xy].*", "?", "\\#z", "[^x].txt"]

    def rule():
        middle = "/".join(chance.choices(names, k=chance.randint(1, 3)))
        return chance.choice(["", "", "!", "/", "!/"]) + middle + chance.choice(["", "", "/", " "])

    for _ in range(200):
        rules = {folder: "\n".join(rule() for _ in range(3)) for folder in ("", "a")}
        for folder, text in rules.items():
            (tmp_path / folder / ".gitignore").write_text(text)
        command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
        theirs = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        ours = disk.walk(tmp_path, lambda path: path == ".git", {}, tmp_path / "home")
        assert sorted(path for path, _ in ours) == sorted(theirs), rules
