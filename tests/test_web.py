"""`mini-agent web` and the page's routes, over HTTP. test_web_page.py uses a browser."""

import json
import re
import stat
import sys
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, Service, act, failure, finish, said

from mini_agent.cli.stages import FULLEST
from mini_agent.scripting import jobs
from mini_agent.web import views

STATIC = ROOT / "mini_agent/web/static"
SECRET = "sk-only-for-this-test"
JOB = '''"""Add up one file."""
rows = query(paths=[args["file"]], sql="SELECT n FROM all_files")
write_file(path=args.get("to", "total.txt"), content=str(sum(row["n"] for row in rows)))
assert len(rows) < 3, "There are more rows than before."
'''


def write(path, content="new"):
    return act("write_file", path=path, content=content)


def do(server, model, *replies, prompt="Go"):
    model.will(*replies, finish())
    return server.result(server.submit(prompt))


def upload(client, name, data):
    return client.post("/files", files={"file": (name, data)}).json()["new_file_path"]


def held(client):
    return client.get("/desk/files").json()


def decide(client, *accepted, waiting=None):
    versions = {each["path"]: each["version"] for each in waiting or held(client)["waiting"]}
    accept = {path: versions.pop(path) for path in accepted}
    return client.post("/desk/decisions", json={"accept": accept, "discard": versions})


def undo(client, kind):
    task = next(each["id"] for each in held(client)["decisions"] if each["kind"] == kind)
    return client.post(f"/desk/decisions/{task}/undo")


def test_only_this_computer_with_the_token_gets_in(web):
    me = web.start()
    assert re.search(r"https?://\S+", web.logged())[0] == web.address
    assert web.root.startswith("http://127.0.0.1:")
    for path in ("/tasks", "/files", "/desk", "/desk/files", "/setup"):
        assert (web.nobody.get(path).status_code, me.get(path).status_code) == (401, 200)
    foreign = [{"Host": "example.org"}, {"Host": "localhost.example.org"}, {"Origin": "null"}]
    for headers in [*foreign, {"Origin": "http://example.org"}, {"Origin": "http://127.0.0.1:1"}]:
        assert me.get("/", headers=headers).status_code == 403
        assert me.post("/tasks", json={"prompt": "Go"}, headers=headers).status_code == 403
    assert me.get("/tasks", headers={"Origin": web.root.rstrip("/")}).json() == []
    for reply in (web.nobody.get(web.address), web.nobody.get("/desk"), me.get("/docs")):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
    assert me.get("/docs").status_code == me.get("/page/%2e%2e/desk.py").status_code == 404
    assert web.logged().count(web.token) == 1 and web.token.encode() not in web.stored()


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the browser a plain command")
def test_the_browsers_command_line_holds_no_token_and_works_once(shell, web):
    shell.env["BROWSER"] = "echo opened %s"
    Service.start(web, ready="opened http")
    token, link = re.search(r"(?s)token=(\w+).*opened (\S+)", web.logged()).groups()
    first, second = (httpx.get(link, trust_env=False) for _ in range(2))
    assert token not in link and first.headers["Location"] == f"/?token={token}"
    assert second.status_code == 401


def test_a_key_is_tried_kept_private_and_never_shown(web, model, shell, work):
    del shell.env["OPENAI_BASE_URL"]
    shell.env["AGENT_HOME"] = str(work / "state")  # even here, the agent cannot read it
    me, saved = web.start(), work / "state/secrets.json"
    assert me.get("/desk").json()["model"] == "you"
    assert "No model is set" in web.result(web.submit())["error"]
    choice = {"provider": "deepseek", "model": "m", "key": f" {SECRET}\n", "base_url": model.url}
    model.will(failure(401, f"Incorrect API key: {SECRET}"))
    refusal = me.put("/setup", json=choice)
    assert refusal.json()["problem"] == "key" and SECRET not in refusal.text and not saved.exists()
    model.will(finish())
    assert me.put("/setup", json=choice).json() == {}
    assert sys.platform == "win32" or stat.S_IMODE(saved.stat().st_mode) == 0o600

    web.kill()
    me = web.start()
    do(web, model, act("grep", pattern="sk-only"), prompt=f"My key is {SECRET}")
    task = me.get("/desk").json()["tasks"][-1]
    assert "schema" not in me.get(f"/desk/tasks/{task}").text and "schema" in web.logged()
    assert model.keys[-1] == f"Bearer {SECRET}" and SECRET not in json.dumps(model.requests)
    shown = [me.get(path).text for path in ("/setup", "/desk", "/desk/files", "/tasks")]
    assert SECRET not in "".join(shown) + web.logged()
    assert web.stored().count(SECRET.encode()) == 1


def test_accepting_discarding_and_taking_either_back(web, model, work):
    (work / "a.txt").write_text("mine")
    me = web.start()
    do(web, model, write("a.txt"), write("b.txt"), write("c.txt"), write(".scratch/c.txt"))
    assert [(each["path"], each["is_new"]) for each in held(me)["waiting"]] == [
        ("a.txt", False),
        ("b.txt", True),
        ("c.txt", True),
    ]
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "mine"}
    assert decide(me, "a.txt", "b.txt").json() == {"failed": []}
    assert {path.name: path.read_text() for path in work.iterdir()} == dict.fromkeys(
        ["a.txt", "b.txt"], "new"
    )
    do(web, model, act("read_file", path=".scratch/c.txt"))
    assert "There is no file" in model.last_message
    assert "Your changes to c.txt were not taken" in str(model.requests[-1]["messages"])

    assert undo(me, "accepted").json() == {"failed": [], "stayed": ["b.txt"]}
    assert (work / "a.txt").read_text() == "mine" and (work / "b.txt").exists()
    assert [each["is_undone"] for each in held(me)["decisions"]] == [False, True, False]
    undo(me, "discarded")
    undo(me, "undone")
    assert [each["path"] for each in held(me)["waiting"]] == ["a.txt", "c.txt"]
    assert (work / "a.txt").read_text() == "mine" and not (work / "c.txt").exists()


def test_nobodys_change_is_lost_or_accepted_unseen(web, model, work):
    (file := work / "a.txt").write_text("mine")
    me = web.start()
    do(web, model, write("a.txt", "first"))
    seen = held(me)["waiting"]
    do(web, model, write("a.txt", "second"))
    for accepted in (["a.txt"], []):  # as from a tab that shows the first
        assert "changed since" in decide(me, *accepted, waiting=seen).json()["detail"]
    seen = held(me)["waiting"]
    file.write_text("edited meanwhile")
    assert "has not seen" in decide(me, "a.txt", waiting=seen).json()["failed"][0]
    assert decide(me, "a (agent's copy).txt").json() == {"failed": []}
    assert file.read_text() == "edited meanwhile"

    do(web, model, write("a.txt", "third"))
    decide(me, "a.txt")
    task = held(me)["decisions"][0]["id"]
    file.write_text("edited since")
    refusal = me.post(f"/desk/decisions/{task}/undo", headers={"X-Language": "zh"})
    assert "又被改过" in refusal.json()["detail"] and file.read_text() == "edited since"


def test_uploads_stay_out_of_the_folder_and_are_counted_once(web, model, work):
    (work / "a.csv").write_text("n\n1\n")
    (work / "downloads").mkdir()
    (work / "downloads/b.csv").write_text("n\n2\n")
    me = web.start()
    assert upload(me, "a.csv", b"n\n1\n") == "a.csv"
    assert (path := upload(me, "b.csv", b"n\n3\n")) == "downloads/b (2).csv"
    me.delete("/desk/files", params={"path": upload(me, "wrong.csv", b"n\n4\n")})
    me.delete("/desk/files", params={"path": "downloads/b.csv"})  # which is the folder's
    assert held(me)["paths"] == ["a.csv", path, "downloads/b.csv"]
    undo(me, "removed")
    assert "downloads/wrong.csv" in held(me)["uploads"] and not held(me)["waiting"]
    do(web, model, write(path, "spoilt"))
    assert said(model.requests[0]["messages"][1]).endswith(f"uploaded: a.csv, {path})")
    assert "spoilt" in str(me.get("/desk/changes", params={"path": path}).json())
    decide(me)
    assert me.get(f"/files/{path}").content == b"n\n3\n" and not held(me)["waiting"]
    assert sorted(each.name for each in work.rglob("*.csv")) == ["a.csv", "b.csv"]


def test_a_newer_upload_takes_the_name_that_a_saved_job_knows(web, model):
    me = web.start()
    for data in (b"n\n1\n", b"n\n2\n"):
        assert upload(me, "a.csv", data) == "downloads/a.csv"
        do(web, model)
    assert me.get("/files/downloads/a.csv").content == b"n\n2\n"
    assert me.get("/files/downloads/a (earlier).csv").content == b"n\n1\n"


def test_a_file_sent_as_an_answer_outlives_a_declined_edit(web, model):
    me = web.start()
    model.will(act("ask_user", question="Which?"), write("downloads/a.txt"), finish())
    web.question(task := web.submit())
    assert "still open" in decide(me).json()["detail"]
    upload(me, "a.txt", b"mine")
    me.post(f"{task}/answer", json={"answer": "This one."})
    web.result(task)
    decide(me)
    assert me.get("/files/downloads/a.txt").content == b"mine"


def test_a_restart_keeps_the_files_of_the_task_that_it_interrupts(web, model, work):
    web.start()
    model.will(write("a.txt"), act("ask_user", question="More?"))
    web.question(task := web.submit())
    web.kill()
    me = web.start()
    assert me.get(f"/desk{task}").json()["reason"] == "interrupted"
    decide(me, "a.txt")
    assert (work / "a.txt").read_text() == "new"


def test_a_conversation_is_the_pages_own(web, model, shell):
    model.will(finish())
    shell.run("v10", "In the terminal")
    me = web.start()
    for prompt in ("First", "Second"):
        do(web, model, prompt=prompt)
    sent = str(model.requests[-1]["messages"])
    assert "First" in sent and "In the terminal" not in sent
    me.delete("/desk")
    assert me.get("/desk").json()["tasks"] == [] and len(me.get("/tasks").json()) == 2


def test_the_calls_that_are_shown_are_those_that_were_sent(web, model):
    me = web.start()
    model.will(act("glob", pattern="*"), finish())
    web.result(task := web.submit())
    first, second = me.get(f"/desk{task}/calls").json()
    assert first["added"] == model.requests[0]["messages"]
    assert first["added"][: second["kept"]] + second["added"] == model.requests[1]["messages"]


def test_a_saved_job_needs_no_model_and_one_that_stops_writes_nothing(web, model, work, shell):
    del shell.env["OPENAI_BASE_URL"]
    (work / "jobs").mkdir()
    (work / "jobs/add up.py").write_text(JOB)
    (work / "a.csv").write_text("n\n20\n22\n")
    me = web.start()
    form = {"about": "Add up one file.", "values": {"file": True, "to": False}, "files": []}
    assert held(me)["jobs"] == [{"path": "jobs/add up.py", **form}]
    assert web.result(web.submit("/run 'jobs/add up.py' file=a.csv"))["files"] == ["total.txt"]
    decide(me, "total.txt")
    (work / "a.csv").write_text("n\n20\n22\n1\n")
    stopped = web.result(web.submit("/run 'jobs/add up.py' file=a.csv"))
    assert stopped["error"] == "There are more rows than before." and not held(me)["waiting"]
    assert "not closed" in web.result(web.submit("/run 'jobs"))["error"]
    assert (work / "total.txt").read_text() == "42.0" and not model.requests
    assert jobs.form("def (", []) == {"about": "", "values": {}, "files": []}
    assert jobs.form("parse(path='a.csv')", ["a.csv", "b.csv"])["files"] == ["a.csv"]


def test_a_job_says_what_it_read_and_may_not_ignore_a_file_that_was_added_for_it(web, work):
    (work / "add.py").write_text(JOB)
    (work / "a.csv").write_text("n\n20\n")
    me = web.start()
    newer = upload(me, "a.csv", b"n\n21\n")
    stopped = web.result(web.submit("/run add.py file=a.csv"))
    assert f"You added {newer}, but" in stopped["error"] and not held(me)["waiting"]
    assert upload(me, "a.csv", b"n\n21\n") == newer
    assert web.result(task := web.submit(f"/run add.py file={newer}"))["files"] == ["total.txt"]
    assert f"The job read {newer}." in me.get(f"/desk{task}").text
    assert newer in me.get("/desk/sources", params={"path": "total.txt"}).text
    assert held(me)["waiting"][0]["standing"] == "unseen"
    decide(me, "total.txt")
    assert undo(me, "accepted").json() == {"failed": [], "stayed": ["total.txt"]}
    assert [each["kind"] for each in held(me)["decisions"]] == ["accepted", "discarded"]


@pytest.mark.parametrize("database", ["sqlite", "v12-postgres"])
def test_a_served_user_reviews_only_their_own_files(database, request, served, model, work):
    if database != "sqlite":
        request.getfixturevalue("shared")
    (work / "downloads").mkdir()
    (work / "downloads/a.txt").write_text("the owner's")
    me = served.start()
    assert "default-src 'none'" in served.nobody.get("/").headers["Content-Security-Policy"]
    assert me.get("/desk").json()["folder"] == "" and me.put("/setup", json={}).status_code == 404
    path = upload(me, "a.txt", b"mine")
    for accepted, left in (([], b"mine"), ([path], b"new")):
        do(served, model, write(path), write("b.txt"))
        assert not held(served.other)["paths"]
        assert "owner" not in me.get("/desk/changes", params={"path": path}).text
        decide(me, *accepted)
        assert me.get(f"/files/{path}").content == left and held(me)["paths"] == [path]
    assert served.other.get("/desk/preview", params={"path": path}).status_code == 400
    task = me.get("/desk").json()["tasks"][0]
    for route in ("", "/calls", "/sources"):
        assert served.other.get(f"/desk/tasks/{task}{route}").status_code == 404
    assert undo(me, "accepted").json() == {"failed": [], "stayed": []}
    assert me.get(f"/files/{path}").content == b"mine" and not held(me)["waiting"]
    assert [each.read_text() for each in work.rglob("*.txt")] == ["the owner's"]
    job, table = upload(me, "add.py", JOB.encode()), upload(me, "a.csv", b"n\n7\n")
    assert served.result(served.submit(f"/run {job} file={table}"))["files"] == ["total.txt"]


def elements(tree):
    if not isinstance(tree, str):
        yield tree[0], tree[1]
        for child in tree[2:]:
            yield from elements(child)


HOSTILE = [
    "<script>",
    "<img src=x>",
    "[a](javascript:b)",
    "![a](//b)",
    "<http://a>",
    "\ud83d",
    "\0",
]


@given(
    st.lists(st.sampled_from([*HOSTILE, *"`*|-># \n", "```", "1. ", "&lt;"]) | st.text(max_size=3))
)
def test_no_markdown_makes_an_element_that_runs_or_fetches(parts):
    harmless = "div p br hr em strong s code pre blockquote ul ol li table thead tbody tr th td"
    for tag, attributes in elements(views.prose("".join(parts))):
        assert tag in harmless.split() or re.fullmatch(r"h\d", tag)
        assert attributes.keys() <= {"class", "start", "style"}


def test_the_page_has_words_for_all_that_it_shows(build):
    words = (STATIC / "words.js").read_text(encoding="utf-8")
    pairs = re.findall(r'(?m)^  "?([\w ]+)"?: \["(.*)", "(.*)"\],$', words)
    for word, english, chinese in pairs:
        assert re.search("[一-龥]", chinese), word
        assert sorted(re.findall(r"\{\d\}", english)) == sorted(re.findall(r"\{\d\}", chinese))
    known = {word for word, *_ in pairs}
    source = "".join(Path(file).read_text(encoding="utf-8") for file in STATIC.iterdir())
    assert set(re.findall(r'(?:\bt\(|field\(|data-word=)"([\w ]+)"', source)) <= known
    for name in (tool.tool_name() for tool in build(FULLEST).tools):
        assert {f"tool {name}", f"tool {name.partition('_')[0]}"} & known, name


@pytest.mark.parametrize(
    ("flags", "env", "fix"),
    [
        (["--model", "you"], {}, "needs the terminal"),
        (["--port", "99999"], {}, "Try another --port"),
        (["--model", "script:none.json"], {}, "Cannot read the script"),
    ],
)
def test_a_bad_start_says_what_to_change(flags, env, fix, shell):
    done = shell.run("cli", "web", "--no-browser", "--port", "0", *flags, env=env)
    assert done.returncode == 2 and fix in done.stderr
