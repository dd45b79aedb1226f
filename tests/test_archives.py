"""Mail and zip files, and the older formats that people still send."""

import shutil
import subprocess

import papers
import pytest
from support import workbook

from mini_agent.documents import file_reader, formats
from mini_agent.tables import sql

ROWS = [["Item", "Cost"], ["Desk", 120], ["Lamp", 35]]


@pytest.fixture
def agent(build):
    return build("v04")


def test_an_attachment_is_read_by_its_path_even_in_a_zip(agent, use, work):
    inside = papers.zipped({"二月/costs.xlsx": workbook(S=ROWS)})
    files = {"发票.pdf": papers.pdf("Due: 99.50"), "more.zip": inside}
    (work / "m.eml").write_bytes(papers.mail("请查收。", files, subject="发票"))
    text = use(agent, "parse", path="m.eml")["text"]
    assert "Subject: 发票" in text and "请查收。" in text and "- 发票.pdf" in text
    assert "99.50" in use(agent, "parse", path="m.eml/发票.pdf")["text"]
    query = {"paths": ["m.eml/more.zip/**/*.xlsx"], "sql": "SELECT sum(Cost) FROM costs"}
    assert "| 155 |" in use(agent, "query", **query)["text"]
    assert "It has: 发票.pdf, more.zip" in use(agent, "parse", path="m.eml/no.pdf")["text"]


def test_an_archive_shows_no_credentials_and_nothing_outside_itself(agent, use, work):
    (work / "a.zip").write_bytes(papers.zipped({".env": "KEY=hush", "../../up.txt": "here"}))
    assert ".env" not in use(agent, "parse", path="a.zip")["text"]
    assert use(agent, "parse", path="a.zip/.env")["is_error"]
    assert "here" in use(agent, "parse", path="a.zip/up.txt")["text"]
    assert "No matches" in use(agent, "grep", pattern="hush")["text"]


def nested(depth):
    return papers.zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"a.txt": "deep"})


@pytest.mark.parametrize(
    ("path", "make", "message"),
    [
        ("a.zip/a.zip/a.zip/a.txt", lambda: nested(3), "only 2 deep"),
        ("a.zip/a.txt", lambda: papers.zipped({"a.txt": bytes(40_000_000)}), "unpacks to"),
        ("a.eml", lambda: papers.mail("", {f"{n}.txt": b"" for n in range(501)}), "500 parts"),
    ],
)
def test_archives_have_limits(path, make, message, agent, use, work):
    (work / path.partition("/")[0]).write_bytes(make())
    seen = use(agent, "parse", path=path)
    assert seen["is_error"] and message in seen["text"]


def cost(name, data):
    return sql.run({name: file_reader.load(name, data)}, "SELECT sum(Cost) FROM a").rows[1][0]


def test_what_banks_save_as_xls():
    cell = '<Cell><Data ss:Type="{}">{}</Data></Cell>'
    cells = ([cell.format("String" if str(c) == c else "Number", c) for c in r] for r in ROWS)
    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    xml = f'<?xml version="1.0"?><Workbook xmlns={space} xmlns:ss={space}>'
    xml += '<Worksheet ss:Name="S"><Table>' + "".join(f"<Row>{''.join(r)}</Row>" for r in cells)
    xml += "</Table></Worksheet></Workbook>"
    assert cost("a.xls", xml.encode()) == cost("a.xls", papers.page(ROWS)) == 155


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["doc", "rtf", "odt", "epub", "ppt", "odp"])
def test_older_formats_as_libreoffice_saves_them(ending, tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice to make the file")
    name, make = ("a.pptx", papers.deck) if ending in ("ppt", "odp") else ("a.docx", papers.word)
    (tmp_path / name).write_bytes(make("Café costs 费用", ROWS))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", ending, name]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    data = (tmp_path / f"a.{ending}").read_bytes()
    text = "\n".join(page.text for page in formats.read(f"a.{ending}", data).pages)
    assert "Café costs 费用" in text and "Lamp" in text and "35" in text
    assert ending == "ppt" or cost(f"a.{ending}", data) == 155
