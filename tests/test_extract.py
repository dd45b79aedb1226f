"""parse, extract and classify: through a stand-in LlamaCloud, locally, and live with a key."""

import asyncio
import io
import json
import os

import pytest
from fake_cloud import FakeCloud
from reportlab.pdfgen.canvas import Canvas
from support import act, events_of, finish, observations, workbook

from mini_agent.documents import citations, cloud, file_reader, rate_limit
from mini_agent.errors import UserError


@pytest.fixture(autouse=True)
def invoice(work):
    canvas = Canvas(data := io.BytesIO())
    for line in ("Invoice number 42", "Total due 1,389.99"):
        canvas.drawString(72, 700, line)
        canvas.showPage()
    canvas.save()
    (work / "a.pdf").write_bytes(data.getvalue())
    file_reader._cache.clear()
    return data.getvalue()


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(cloud, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(rate_limit, "MINUTE", 0.5)
    fake = FakeCloud()
    yield fake
    fake.server.close()


@pytest.fixture
def agent(build, service):
    agent = build("v04", env=service.env)
    agent.notices = []
    agent.notify = agent.notices.append
    return agent


def test_cloud_parse_names_failed_pages_caches_and_leaves_nothing(
    agent, use, service, work, invoice
):
    (work / "copy.pdf").write_bytes(invoice)
    for path in ("a.pdf", "copy.pdf"):
        text = use(agent, "parse", path=path)["text"]
        assert "| cloud | 2 |" in text and "Page 2 was not read by LlamaCloud: too blurred" in text
    assert (service.uploads, service.files, service.jobs) == (1, {}, {})


def test_a_query_sees_the_tables_that_the_cloud_read_and_says_which_page_it_lacks(
    agent, use, service
):
    for _ in range(2):
        text = use(agent, "query", paths=["a.pdf"], sql="SELECT a, b * 2, page FROM a")["text"]
        assert "| cloud | 4 | 1 |" in text and "too blurred" in text
    assert service.uploads == 1


def test_only_the_wanted_pages_are_read_and_only_once_in_any_run(build, use, service):
    for pages in ("1", "1", None, "1", "7"):
        file_reader._cache.clear()
        seen = use(build("v04", env=service.env), "parse", path="a.pdf", pages=pages)
        assert "only 2 page(s)" in seen["text"] if pages == "7" else "| cloud |" in seen["text"]
    assert [job["page_ranges"]["target_pages"] for job in service.asked] == ["1", "2"]
    assert all(job["disable_cache"] for job in service.asked)


def test_a_question_is_paid_for_once_and_the_user_is_told_what_is_kept(agent, use, service):
    for _ in range(2):
        use(agent, "extract", path="a.pdf", fields=["total"])
        use(agent, "classify", path="a.pdf", categories=["bill"])
    extract, classify = (job["configuration"] for job in service.asked)
    assert extract["disable_cache"] and classify["parsing_configuration"] == {"max_pages": 5}
    assert service.uploads == 2 and "48 hours" in agent.notices[0]


def test_cloud_extract_and_classify_and_one_notice(agent, use, service):
    text = use(agent, "extract", path="a.pdf", fields=["total: what is owed", "tax"])["text"]
    assert "| total | 1389.99 | Page 1 | Due 1,389.99 | 0.90 |" in text and "(not found)" in text
    text = use(agent, "classify", path="a.pdf", categories=["bill", "letter"])["text"]
    assert text == "Category: bill\nConfidence: 0.80\nReason: It asks for money."
    assert len(agent.notices) == 1 and not service.files and not service.jobs


def test_spreadsheets_and_parser_local_never_leave(build, use, service, work):
    (work / "sheet.pdf").write_bytes(workbook(S=[["mine"]]))
    assert (
        "mine"
        in use(build("v04", env=service.env, parser="cloud"), "parse", path="sheet.pdf")["text"]
    )
    assert (
        "Invoice"
        in use(build("v04", env=service.env, parser="local"), "parse", path="a.pdf")["text"]
    )
    assert service.uploads == 0
    with pytest.raises(UserError, match="needs LLAMA_CLOUD_API_KEY"):
        build("v04", parser="cloud")


@pytest.mark.parametrize(
    ("status", "said"),
    [(401, "EU"), (402, "no credit"), (429, "Wait a minute"), (503, "is down"), (400, "[hidden]")],
)
@pytest.mark.slow
def test_a_failure_is_one_line_and_auto_falls_back(status, said, agent, build, use, service):
    service.failing = status
    note, rest = use(agent, "parse", path="a.pdf")["text"].split("\n", 1)
    assert said in note and "on this computer instead" in note and "Invoice number 42" in rest
    result = use(build("v04", env=service.env, parser="cloud"), "parse", path="a.pdf")
    assert result["is_error"] and said in result["text"] and "\n" not in result["text"]


def test_a_slow_job_times_out_and_is_cancelled(build, use, service):
    service.status = "RUNNING"
    agent = build("v04", env=service.env | {"LLAMA_CLOUD_TIMEOUT": "0.2"})
    assert "did not finish" in use(agent, "parse", path="a.pdf")["text"]
    assert (service.cancelled, service.files, service.jobs) == (1, {}, {})


@pytest.mark.parametrize("status", ["FAILED", "CANCELLED", "RUNNING"])
@pytest.mark.parametrize(
    ("tool", "question"),
    [("parse", {}), ("extract", {"fields": ["total"]}), ("classify", {"categories": ["bill"]})],
)
def test_a_job_that_did_not_complete_is_an_error_and_is_not_stored(
    status, tool, question, build, use, service
):
    service.status = status
    hurried = build("v04", env=service.env | {"LLAMA_CLOUD_TIMEOUT": "0.05"}, parser="cloud")
    seen = use(hurried, tool, path="a.pdf", **question)
    assert seen["is_error"]
    assert ("did not finish" if status == "RUNNING" else status.lower()) in seen["text"]
    service.status = "COMPLETED"
    seen = use(build("v04", env=service.env, parser="cloud"), tool, path="a.pdf", **question)
    assert not seen["is_error"] and (service.uploads, service.files, service.jobs) == (2, {}, {})


def test_what_was_read_here_after_a_failed_job_does_not_stand_in_for_it_later(
    agent, model, use, service
):
    service.status = "FAILED"
    model.will(act("extract", path="*.pdf", fields=["total"]), '{"findings": []}', finish())
    assert "total: not found" in observations(events_of(agent, "Go"))[0]["text"]
    service.status = "COMPLETED"
    assert "1389.99" in use(agent, "extract", path="*.pdf", fields=["total"])["text"]


@pytest.mark.slow
def test_thirty_invoices_get_through_twenty_requests_a_minute(
    build, use, service, work, invoice, monkeypatch
):
    for number in range(30):
        (work / f"in{number}.pdf").write_bytes(invoice + f"% {number}".encode())
    service.minute = 2.0
    monkeypatch.setattr(rate_limit, "MINUTE", service.minute)
    monkeypatch.setattr(cloud, "TIDY_SECONDS", 1)
    agent = build("v04", env=service.env, parser="cloud")
    agent.notify = (notices := []).append
    text = use(agent, "extract", path="in*.pdf", fields=["total"])["text"]
    assert "30 file(s); 0 with a problem" in text and text.count("1389.99") == 30
    assert (service.uploads, service.files, service.jobs) == (30, {}, {})
    assert service.refused and notices.count(cloud.WAITING) == 1


def test_cancelling_the_task_cancels_the_job(agent, model, service):
    service.status = "RUNNING"
    model.will(act("classify", path="a.pdf", categories=["bill"]))

    async def last_event():
        return [event async for event in agent.run("Go")][-1]

    async def cancel():
        task = asyncio.create_task(last_event())
        while not service.jobs and not task.done():
            await asyncio.sleep(0.001)
        task.cancel()
        return await task

    assert asyncio.run(cancel()).reason == "cancelled"
    assert (service.cancelled, service.files, service.jobs) == (1, {}, {})


def test_a_copy_that_cannot_be_deleted_is_reported(agent, use, service):
    service.undeletable = True
    assert "cloud" in use(agent, "parse", path="a.pdf")["text"]
    assert "may still be in LlamaCloud" in agent.notices[-1]


def test_local_extract_checks_every_quotation(build, model):
    claims = {
        "total": ("1389.99", "total due 1,389.99"),
        "invented": ("7", "Tax 7"),
        "miscopied": ("24", "Invoice number 42"),
    }
    findings = [{"field": k, "value": v, "quote": q, "page": 1} for k, (v, q) in claims.items()]
    extract = act("extract", path="a.pdf", fields=list(claims))
    model.will(extract, "not JSON", json.dumps({"findings": findings}), finish())
    text = observations(events_of(build("v04")))[0]["text"]
    assert "| total | 1389.99 | Page 2 |" in text and "Tax 7" not in text
    assert "quotation is not in the document" in text and "value is not in the quotation" in text
    assert "findings" in model.requests[1]["response_format"]["json_schema"]["schema"]["properties"]


@pytest.mark.parametrize("part", ["389.99", "1,389", "5", "13.001"])
def test_part_of_a_number_is_no_quotation(part):
    assert not citations.contains("| 13.00 | 1,389.99 | -5 |", part)


@pytest.mark.parametrize(("category", "is_error"), [("bill", False), (None, False), ("poem", True)])
def test_local_classify(category, is_error, build, model):
    verdict = json.dumps({"category": category, "confidence": 0.7, "reason": "Because."})
    model.will(
        act("classify", path="a.pdf", categories=["bill: asks for money"]), verdict, finish()
    )
    result = observations(events_of(build("v04")))[0]
    assert result["is_error"] == is_error and (category or "none") in result["text"]


@pytest.mark.live
@pytest.mark.skipif(not os.getenv(cloud.KEY), reason=f"live test: set {cloud.KEY}; it uses credits")
@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("parse", {}, "389.99"),
        ("extract", {"fields": ["total: the amount due"]}, "389.99"),
        ("classify", {"categories": ["invoice", "poem"]}, "Category: invoice"),
    ],
)
def test_live(tool, arguments, expected, build, use):
    agent = build("v04", env=dict(os.environ), parser="cloud")
    assert expected in use(agent, tool, path="a.pdf", **arguments)["text"]
