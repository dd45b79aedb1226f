"""The meaning check: what a second model is asked, and what its answer does. It is a stand-in."""

import asyncio

import docx
import pytest
from support import NO_OBJECTION, act, events_of, failure, finish, observations

from mini_agent.checking import meaning
from mini_agent.checking.provenance import Check
from mini_agent.checking.report import Report

READ = act("read_file", path="shops.csv")
WRONG = {"objections": [{"item": 1, "reason": "That is Ashby's."}], "broken_rules": []}


@pytest.fixture(autouse=True)
def shops(work):
    (work / "shops.csv").write_text("shop,sales\nAshby,48210\nCorve,27940\n")


def play(agent, model, *replies):
    model.will(*replies)
    events = events_of(agent, "Which shop led?")
    assert events[-1]["reason"] == "done"
    return events[-1]["answer"], [e["text"] for e in observations(events) if e["is_error"]]


def page_of(agent):
    return asyncio.run(agent.commands["sources"](""))


def test_it_sees_the_task_and_each_sentence_beside_its_evidence(build, model):
    total = "All sold {{SELECT sum(sales) FROM shops}}."
    said = act("finish", answer=f"Corve led with 48,210. {total}", paths=["shops.csv"])
    play(build("v09"), model, READ, said)
    [request] = model.reviews
    _, question = request["messages"]
    for part in ("Which shop led?", "Corve led with", "| Ashby | 48210 |", "All sold 76,150."):
        assert part in question["content"]
    assert "SELECT sum(sales)" in question["content"] and "thought" not in str(request["messages"])
    assert "action" not in request["response_format"]["json_schema"]["schema"]["properties"]


def test_it_sees_the_query_behind_a_working_file(build, model):
    keep = act("query", paths=["shops.csv"], sql="SELECT max(sales) n FROM shops", save_as="w.csv")
    play(build("v09"), model, keep, act("finish", answer="{{SELECT n FROM w}}.", paths=["w.csv"]))
    assert "w.csv is from SELECT max(sales)" in model.reviews[0]["messages"][1]["content"]


def test_an_objection_goes_back_once_and_is_then_told(build, model):
    model.verdicts = [WRONG]
    answer, returns = play(agent := build("v09"), model, READ, finish("Corve led with 48,210."))
    assert len(returns) == 1 and "Corve led with 48,210. (That is Ashby's.)" in returns[0]
    assert "- Doubted: The answer: Corve led" in answer
    assert 'class="level doubted"' in page_of(agent) and "level passed" not in page_of(agent)


def test_a_sentence_that_was_put_right_is_passed(build, model):
    model.verdicts = [WRONG, NO_OBJECTION]
    tries = finish("Corve led with 48,210."), finish("Ashby led with 48,210.")
    answer, _ = play(agent := build("v09"), model, READ, *tries)
    assert "Open items" not in answer and "level passed" in page_of(agent)


@pytest.mark.parametrize("verdict", [{}, "No JSON.", failure(401, "No.")])
def test_without_a_valid_reply_the_task_ends_and_says_so(verdict, build, model):
    model.verdicts = [verdict]
    answer, returns = play(agent := build("v09"), model, READ, finish("Ashby led with 48,210."))
    assert not returns and len(model.reviews) == 1 and "meaning was not checked" in answer
    assert "level unseen" in page_of(agent) and "level passed" not in page_of(agent)


def test_no_call_without_figures_or_while_code_objects(build, model):
    play(build("v09"), model, READ, finish("Ashby led."))
    assert not model.reviews
    play(build("v09"), model, READ, finish("Ashby sold 48,210 of 99,999."))
    assert len(model.reviews) == 1


def test_it_can_be_turned_off(build, model):
    (agent := build("v09")).settings.env["AGENT_MEANING_CHECK"] = "off"
    answer, _ = play(agent, model, READ, finish("Ashby led with 48,210."))
    assert not model.reviews and "meaning was not checked" in answer


def test_the_question_is_bounded_and_says_what_it_left_out(build, model):
    text = "\n".join(f"{'Long ' * 30}{chr(0x4E00 + n)} sold 48,210." for n in range(300))
    write = act("write_file", path="long.md", content=text)
    answer, _ = play(agent := build("v09"), model, READ, write, finish())
    assert len(model.reviews[0]["messages"][1]["content"]) < 41_000
    assert "/sources says which" in answer and "level unseen" in page_of(agent)


def test_no_sentence_is_left_out_for_more_of_a_source():
    checks = [
        Check("", "1", "matched", "a.txt", f"Sentence {n}.", context=f"{n} {'x' * 2_700}")
        for n in range(100)
    ]
    question = meaning.Question("Go.", Report(checks))
    assert len(question.items) == 100 and "0 xxx" in question.text


def test_the_letters_of_a_merge_are_one_template(build, model, work):
    (work / "AGENTS.md").write_text("## Checks\n- Be polite.")
    (letter := docx.Document()).add_paragraph("Dear {{shop}}, you sold {{sales}}.")
    letter.save(work / "l.docx")
    merge = {"for_each": "SELECT * FROM shops", "save_as": "{{shop}}.docx", "paths": ["shops.csv"]}
    play(
        agent := build("v13"),
        model,
        act("edit_document", path="l.docx", edits=[], **merge),
        finish(),
    )
    question = model.reviews[0]["messages"][1]["content"]
    assert question.count("# Item") == question.count("Dear") == 1
    assert page_of(agent).count("<article>") == 1 and "Ashby.docx, Corve.docx" in page_of(agent)
