"""Pictures on their way to the model, through the real SDKs."""

import json

import pytest
from strict_servers import Anthropic, Enforcing, too_deep
from support import act, events_of, failure, finish

from mini_agent.durable import state
from mini_agent.errors import UserError
from mini_agent.model.messages import pictures_of, text_of
from mini_agent.pages import recent_pictures
from mini_agent.protocols import ToolResult
from v02_structured import Tool


def picture(page):
    return f"data:image/png;base64,AAA{page}"


class Look(Tool):
    """Show a picture."""

    page: int

    async def run(self, agent):
        if recent_pictures.is_blind(agent):
            raise UserError(recent_pictures.BLIND)
        return ToolResult(f"Page {self.page}.", pictures=[picture(self.page)])


def looks(count):
    return [*(act("look", page=page) for page in range(count)), finish()]


def sent(request):
    return [url for message in request["messages"] for url in pictures_of(message)]


def refusing(refusal, replies, takes=lambda url: False):
    answer = Enforcing(lambda shape: False, *replies)
    return lambda request: answer(request) if all(map(takes, sent(request))) else refusal


@pytest.fixture
def looker(build):
    def looker(stage="v02", **settings):
        agent = build(stage, **settings)
        agent.tools.append(Look)
        agent.model.wrap(recent_pictures.wrapper(agent))
        return agent

    return looker


@pytest.mark.parametrize("name", ["gpt-6-luna", "gemini:g"])
def test_only_the_latest_pictures_are_sent(name, looker, model):
    model.will(Enforcing(too_deep, *looks(5)))
    assert events_of(looker(model=name))[-1]["reason"] == "done"
    assert sent(model.requests[-1]) == [picture(2), picture(3), picture(4)]
    assert json.dumps(model.requests[-1]).count(recent_pictures.OLD) == 2


def test_anthropic_gets_the_latest_pictures_too(looker):
    server = Anthropic(*looks(5))
    agent = looker(model="anthropic:claude-haiku-5-5", base_url="", env=server.env)
    assert events_of(agent)[-1]["reason"] == "done"
    parts = [part for message in server.requests[-1]["messages"] for part in message["content"]]
    assert [p["source"]["data"] for p in parts if p["type"] == "image"] == ["AAA2", "AAA3", "AAA4"]


def test_old_pictures_leave_the_context_before_any_text_does(looker, model):
    model.will(*looks(9))
    agent = looker("v10", env={"AGENT_CONTEXT_TOKENS": "8000"})  # room for five pictures
    assert events_of(agent)[-1]["reason"] == "done"
    assert len(model.requests) == 10  # none for a summary
    assert "Page 0." in json.dumps(model.requests[-1])


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "Invalid content type. image_url is only supported by certain models."),
        failure(400, "Request contains an invalid argument."),
        failure(404, "No endpoints found that support image input"),
        pytest.param(failure(500, "image input is not supported"), marks=pytest.mark.slow),
    ],
)
def test_a_blind_model_is_told_once_and_the_task_goes_on(refusal, looker, model):
    model.will(refusing(refusal, looks(1)))
    agent = looker()
    ladder = agent.model.ladder
    assert events_of(agent)[-1]["reason"] == "done" and recent_pictures.is_blind(agent)
    assert text_of(model.requests[-1]["messages"][-1]).endswith(f"Error: {recent_pictures.BLIND}")
    assert agent.model.ladder == ladder  # the schema was not at fault
    state.restore(revived := looker(), json.loads(json.dumps(state.of(agent))))
    assert recent_pictures.is_blind(revived) and not any(map(pictures_of, revived.messages))


def test_one_bad_picture_does_not_make_a_model_blind(looker, model):
    refusal = failure(400, "Could not process image")
    model.will(refusing(refusal, looks(3), takes=lambda url: url != picture(1)))
    assert events_of(agent := looker())[-1]["reason"] == "done" and not recent_pictures.is_blind(
        agent
    )
    assert sent(model.requests[-1]) == [picture(2)] and len(model.requests) == 5


@pytest.mark.parametrize("refusal", [failure(401, "Bad key"), failure(400, "Bad request")])
def test_another_failure_is_not_blamed_on_the_picture(refusal, looker, model):
    model.will(act("look", page=0), refusal)
    agent = looker()
    assert events_of(agent)[-1]["reason"] == "provider_error"
    assert not recent_pictures.is_blind(agent) and pictures_of(agent.messages[-1])
