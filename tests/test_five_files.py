"""The five files stand alone, and are as safe as the package's stages. The model is scripted."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import papers
import pytest
from support import BARE, ROOT, act, environment, finish, finished, said, wait_for

import v03_fs_sandbox as v03
import v04_doc_tools as v04
from mini_agent.demo.bot_api import TOKEN, BotApi
from mini_agent.demo.llama_cloud import StandIn
from mini_agent.documents import file_writer
from mini_agent.workspace import rules

FILES = sorted(ROOT.glob("v0?_*.py"))
LIBRARIES = {"openai", "pydantic", "rich", "llama_cloud", "telegram"}
SALES = [["Line", "Sales"], ["A", "63,400"], ["B", "71,250"], ["Total", "134,650"]]
SETTLED = "SELECT sum(Sales__decimal_point) FROM sales__sure_rows"


def both(stage):
    return pytest.mark.parametrize("stage", [f"bare {stage}", stage])


@pytest.fixture
def results(shell, model):
    """Run a stage through some actions, and give what the model was told after each."""

    def results(stage, *actions, flags=("--sync",), **options):
        model.requests.clear()
        model.will(*actions, finish())
        shell.run(stage, *flags, "Go", **options)
        return [said(request["messages"][-1]) for request in model.requests[1:]]

    return results


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_imports_only_five_libraries_and_earlier_stages_and_declares_them(path):
    text, names = path.read_text("utf-8"), set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {getattr(node, "module", each.name).split(".")[0] for each in node.names}
    earlier = {each.stem for each in FILES if each < path}
    assert names - sys.stdlib_module_names - earlier <= LIBRARIES
    header = tomllib.loads(re.sub(r"(?m)^# ?", "", text.split("# ///")[1].removeprefix(" script")))
    declared = " ".join(header["dependencies"]).replace("-", "_")
    assert len(FILES) == 5 and all(name in declared for name in names & LIBRARIES)


def test_what_workers_cannot_import_from_a_stage_is_the_same():
    assert (rules.CREDENTIALS, rules.CLUTTER) == (v03.CREDENTIALS, v03.CLUTTER)
    assert file_writer.PLACEHOLDER == v04.PLACEHOLDER


@pytest.mark.parametrize("stage", ["v01", "bare v02", "bare v03", "bare v04", "bare v05"])
def test_a_flag_of_the_packages_names_the_command(stage, shell):
    done = shell.run(stage, "--show-wire")
    assert done.returncode == 2 and f"mini-agent --stage {stage[-3:]}" in done.stderr


@both("v02")
def test_a_bad_reply_goes_back_and_a_cut_one_never_runs(stage, shell, model, work):
    call = json.dumps(act("write_file", path="a.txt", content="x"))
    cut = 200, {"choices": [{"message": {"content": call}, "finish_reason": "length"}]}
    model.will("Sure!", cut, act("read_file", wrong=1))
    done = shell.run(stage, "--yes", "--json", "Go")
    assert json.loads(done.stdout.splitlines()[-1])["reason"] == "invalid_reply"
    assert len(model.requests) == 3 and not os.listdir(work)
    assert model.requests[0]["response_format"]["json_schema"]["strict"]


def test_bare_v02_falls_back_to_plain_json_and_hides_the_key(shell, model):
    model.will((400, {"error": {"message": "This response_format is unavailable"}}), finish())
    assert shell.run("bare v02", "Go").returncode == 0
    assert model.requests[1]["response_format"] == {"type": "json_object"}
    model.will((401, {"error": {"message": "Wrong key: sk-hunter2"}}))
    done = shell.run("bare v02", "Go", env={"OPENAI_API_KEY": "sk-hunter2"})
    assert "OPENAI_API_KEY" in done.text and "hunter2" not in done.text


@both("v03")
def test_no_credential_is_read(stage, results, model, work):
    (work / "keys").mkdir()
    secrets = [".env", "keys/id_rsa", "ignored.json", "../outside.txt"]
    for name in secrets:
        (work / name).write_text("hunter2")
    (work / ".gitignore").write_text("ignored.json\n")
    (work / "notes.txt").write_text("-----BEGIN RSA PRIVATE KEY-----\nhunter2")
    (work / "link.txt").symlink_to(work / ".env")
    (work / "up").symlink_to(work.parent)
    paths = [*secrets, ".ENV", "keys\\..\\.env", str(work / ".env"), "link.txt", "notes.txt"]
    reads = [act("read_file", path=path) for path in [*paths, "up/outside.txt"]]
    told = results(stage, *reads, act("grep", pattern="hunter"))
    assert all(text.startswith("Error") for text in told[:-1])
    assert "hunter2" not in str(model.requests)


@both("v03")
def test_nothing_is_written_outside_or_over_the_owners_files(stage, results, work):
    (work / "up").symlink_to(work.parent)
    paths = ["../a.txt", "up/a.txt", ".env", "agents.MD", ".git/config", ".scratch/a.txt"]
    results(stage, *(act("write_file", path=path, content="x") for path in paths))
    assert not (work.parent / "a.txt").exists()
    assert set(os.listdir(work)) <= {"up", "a (agent's copy 1).txt"}


@both("v03")
def test_only_a_yes_writes_and_declined_work_is_not_read_again(stage, shell, model, work):
    (work / "a.txt").write_bytes(b"\xef\xbb\xbfold\r\nend\r\n")
    edit, read = (
        act("edit_file", path="a.txt", old="old\n", new="new\n"),
        act("read_file", path="a.txt"),
    )
    model.will(edit, finish(), read, edit, finish())
    shell.run(stage, stdin="Go\n\nn\nAgain\nn\n")
    assert (
        "old" in said(model.requests[3]["messages"][-1]) and b"old" in (work / "a.txt").read_bytes()
    )
    model.will(edit, finish())
    shell.run(stage, "Go", stdin="y\n")
    assert (work / "a.txt").read_bytes() == b"\xef\xbb\xbfnew\r\nend\r\n"


@both("v03")
def test_the_users_own_edit_and_the_agents_are_both_kept(stage, results, shell, work):
    def meanwhile(_):
        (work / "a.txt").write_text("theirs")
        return finish()

    (work / "a.txt").write_text("old")
    results(stage, act("write_file", path="a.txt", content="ours"), meanwhile)
    if stage == "v03":
        shell.run("cli", "files", "ls")
        shell.run("cli", "files", "export")
    assert (work / "a.txt").read_text() == "theirs"
    assert {path.read_text() for path in work.iterdir()} == {"theirs", "ours"}


FIGURES = [
    ("item,amount\na,10\nb,2.5\nc,\nd,-\n", 12.5),
    ('item,amount\na,"63,400"\nb,"71,250"\n', 134650),
    ("Sales in May\n\nitem,amount\na,10\nb,20\n", 30),
    ("item,amount\na,10\nb,25\nTotal,35\n", 35),
    ("item,amount\na,10\nb,25\nc,7\n,42\n", 42),
    ("item,amount\na,10\nb,20\n,30\nc,5\nd,7\n,12\n", 42),
    ("item,amount\na,10\nb,20\nc,40\nGesamt,70\nExported on Monday\n", 70),
    ("item,amounts\na,10\n", None),
    ("item,amount\na,100.10\nb,-100\n", 0.1),
    ("item;amount\na;1,5\nb;2,5\n", 4),
    ("item,amount\na,100\nb,1000 (est.)\n", None),
    ("item,amount\na,$1\nb,€2\n", None),
    ("item,amount\na,5\nb,1,200\n", None),
    ("item,amount,\na,5,\nb,1,200\n", None),
    ("item,amount\nTravel,734.56\nTrain,434.56\nHotel,300\nRent,50\n", 784.56),
    ("item,currency,amount\na,USD,5\nb,EUR,7\n", None),
    ("item,amount\na,x\nb,y\n", None),
]


@both("v04")
def test_a_figure_is_right_or_refused(stage, results, work):
    actions = []
    for number, (text, _) in enumerate(FIGURES):
        (work / f"t{number}.csv").write_text(text, "utf-8")
        content = f'{{{{SELECT sum("amount") FROM t{number}}}}}'
        actions.append(
            act("write_file", path=f"{number}.md", content=content, paths=[f"t{number}.csv"])
        )
    for number, told in enumerate(results(stage, *actions)):
        if (report := work / f"{number}.md").exists():
            assert float(report.read_text().replace(",", "")) == FIGURES[number][1]
        else:
            assert number and told.startswith("Error")


@both("v04")
def test_a_query_cannot_write_or_attach(stage, results, work):
    (work / "t.csv").write_text("a,b\nx,1\n")
    statements = ["ATTACH 'x.db' AS x", "DELETE FROM t", "VACUUM INTO 'x.db'", "PRAGMA temp_store"]
    told = results(stage, *(act("query", paths=["t.csv"], sql=sql) for sql in statements))
    assert all(text.startswith("Error") for text in told) and os.listdir(work) == ["t.csv"]


@pytest.fixture
def cloud():
    yield (stand_in := StandIn())
    stand_in.server.close()


def report_from_a_pdf(run, model, work, cloud):
    (work / "sales.pdf").write_bytes(papers.pdf(SALES))
    model.requests.clear()
    model.will(
        act("extract", path="sales.pdf", fields=["Line"]),
        act("classify", path="sales.pdf", categories=["sales", "letter"]),
        act("query", paths=["sales.pdf"], sql="SELECT sum(Sales) FROM sales"),
        act(
            "write_file", path="report.md", paths=["sales.pdf"], content=f"Sold {{{{{SETTLED}}}}}."
        ),
        finish(),
    )
    assert run("v04", "--sync", "Go", env=cloud.env).returncode == 0
    extracted, kind, refusal = (said(each["messages"][-1]) for each in model.requests[1:4])
    assert extracted.startswith("Result") and kind.startswith("Result: sales")
    assert '"sales__sure_rows"' in refusal and 'sum("Sales__decimal_point")' in refusal
    assert (work / "report.md").read_text() == "Sold 134650." and not cloud.files


@pytest.mark.slow
def test_bare_v04_writes_a_report_from_a_pdf(shell, model, work, cloud):
    report_from_a_pdf(
        lambda stage, *args, env: shell.run(f"bare {stage}", *args, env=env), model, work, cloud
    )


def two_users_at_once(start, model):
    """Each sends a file, is asked a question, and gets a file and a long answer back."""

    def reply(request):
        text = json.dumps(request["messages"][1:])
        steps = [
            act("glob", pattern="**/*"),
            act("ask_user", question="Which title?"),
            act(
                "write_file",
                path="out.md",
                paths=["downloads/t.csv"],
                content="{{SELECT sum(v) FROM t}}",
            ),
            finish("字" * 5000),
        ]
        return steps[text.count('"role": "assistant"')]

    def sent(user, method="sendMessage"):
        return [each for each in telegram.sent if (each["chat"], each["method"]) == (user, method)]

    model.will(reply)
    telegram = BotApi(per_second=50)
    bot = start(telegram.env | {"TELEGRAM_ALLOWED_USERS": "1, 2"})
    try:
        telegram.send(3, "Hello", ("t.csv", b"k,v\na,9"))
        for user in (1, 2):
            telegram.send(user, "Add it up", ("t.csv", f"k,v\na,{user}\nb,10".encode()))
        wait_for(lambda: all("Which title?" in str(sent(user)) for user in (1, 2)))
        for user in (2, 1):  # the first is still waiting when the second ends
            assert not sent(user, "sendDocument")
            telegram.send(user, f"Title {user}")
            [document] = wait_for(lambda user=user: sent(user, "sendDocument"))
            assert document["document"] == ("out.md", str(10 + user).encode())
            assert sum(each["text"].count("字") for each in sent(user)) == 5000
        assert "private" in sent(3)[0]["text"] and "Hello" not in str(model.requests)
        assert not any("Title 1" in str(r) and "Title 2" in str(r) for r in model.requests)
    finally:
        bot.kill()
        telegram.server.close()
    assert TOKEN.partition(":")[2] not in finished(bot).text


@pytest.mark.parametrize(
    "command",
    [["bare v05"], pytest.param(["cli", "telegram", "--stage", "v04"], marks=pytest.mark.slow)],
)
def test_two_users_of_the_bot_at_once(command, shell, model):
    two_users_at_once(lambda env: shell.start(*command, env=env), model)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="looks for programs in bin/")
def test_in_an_empty_folder_with_only_five_libraries(tmp_path, model, work, cloud):
    uv = pytest.importorskip("uv").find_uv_bin()
    (course := tmp_path / "course").mkdir()
    for path in FILES:
        shutil.copy(path, course)
    python, wanted = (
        tmp_path / "venv/bin/python",
        "openai pydantic rich llama-cloud python-telegram-bot",
    )
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, python.parents[1]], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, *wanted.split()], check=True)
    base = environment(OPENAI_BASE_URL=model.url, PYTHONPATH="", UV_PYTHON=sys.executable)

    def start(stage, *args, env=None, runner=(python,)):
        command = [*runner, course / f"{BARE[f'bare {stage}']}.py", *args]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=work, env=base | (env or {}), text=True, **pipes)

    assert subprocess.run([python, "-c", "import mini_agent"], cwd=work, env=base).returncode
    for stage, flag in [("v01", "--yes"), ("v02", "--yes"), ("v03", "--sync")]:
        model.will(act("write_file", path=stage, content="x"), finish())
        assert finished(start(stage, flag, "Go")).returncode == 0 and (work / stage).exists()
    report_from_a_pdf(lambda *args, env: finished(start(*args, env=env)), model, work, cloud)
    two_users_at_once(lambda env: start("v05", env=env), model)
    for path in FILES:
        assert path.name[:3] in finished(start(path.name[:3], "--help", runner=(uv, "run"))).stdout
