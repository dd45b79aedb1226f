"""A contract test for each provider: the full agent, against a stand-in with that one's quirks.

The quirks are as the providers' documents and users report them. No real service is called.
"""

import json

import pytest
from support import act, events_of, failure, finish, raw

from mini_agent.model.providers import PROVIDERS

REASONING = {"reasoning_content": "Hmm."}
SIGNATURE = {"extra_content": {"google": {"thought_signature": "abc"}}}


def rung(request):
    return request.get("response_format", {}).get("type")


def has(request, *keywords):
    return any(f'"{word}":' in json.dumps(request.get("response_format")) for word in keywords)


def openai(request):
    if request.keys() & {"temperature", "top_p", "n", "stop", "max_tokens", "tools"}:
        return "Unsupported parameter"
    return has(request, "allOf", "oneOf", "default", "not") and "Invalid schema"


def anthropic(request):
    """Its OpenAI-compatible endpoint, which --base-url chooses."""
    if rung(request) == "json_object" or has(request, "maxItems", "minimum"):
        return "response_format is not supported"
    return json.dumps(request).count('"anyOf"') > 16 and "Too many parameters with union types"


def gemini(request):
    return has(request, "const") and "Unknown name const"


def deepseek(request):
    if rung(request) == "json_schema":
        return "This response_format type is unavailable now"
    return qwen(request) or glm(request)


def qwen(request):
    return "json" not in request["messages"][0]["content"].lower() and "The prompt must say JSON"


def kimi(request):
    return "temperature" in request and "Invalid temperature"


def glm(request):
    return request.keys() & {"max_completion_tokens", "tool_choice"} and "Unknown parameter"


def openrouter(request):
    return request.get("provider") != {"require_parameters": True} and "A host ignored the schema"


def llama_cpp(request):
    return has(request, "$ref", "maxLength") and "Failed to parse grammar"


def vllm(request):
    roles = [message["role"] for message in request["messages"]]
    return "system" in roles[1:] and "System message must be at the beginning"


SCHEMA, OBJECT = "json_schema", "json_object"
FENCED = "Sure:\n```json\n{}\n```"
CONTRACTS = [  # --model, key variable, objections, the rung it ends on, how it wraps, what it adds
    ("gpt-6-luna", "OPENAI_API_KEY", openai, SCHEMA, "{}", {}),
    ("anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY", anthropic, None, FENCED, {}),
    ("gemini:gemini-3.8-flash", "GEMINI_API_KEY", gemini, SCHEMA, "{}", SIGNATURE),
    ("deepseek:deepseek-flash", "DEEPSEEK_API_KEY", deepseek, OBJECT, "{}", REASONING),
    ("qwen:qwen3.8-flash", "DASHSCOPE_API_KEY", qwen, OBJECT, "{}", REASONING),
    ("kimi:kimi-k3", "MOONSHOT_API_KEY", kimi, SCHEMA, "{}", REASONING),
    ("glm:glm-5.3", "ZAI_API_KEY", glm, OBJECT, FENCED, {}),
    ("openrouter:openai/gpt-6.2-sol", "OPENROUTER_API_KEY", openrouter, SCHEMA, "{}", {}),
    ("served-by-llama.cpp", "OPENAI_API_KEY", llama_cpp, SCHEMA, "<think>Hmm.</think>{}", {}),
    ("served-by-vllm", "OPENAI_API_KEY", vllm, SCHEMA, "{}", {}),
]


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract[0])
def test_contract(contract, build, model, work):
    name, variable, objection, last_rung, wrapping, added = contract
    replies = [act("read_file", path="a.txt"), finish()]
    blanks = [raw(content="   ")] * name.startswith("deepseek")
    refusals = []

    def respond(request):
        mine = [message for message in request["messages"] if message["role"] == "assistant"]
        assert all(message.items() >= added.items() for message in mine)
        assert all(message["content"].strip() for message in request["messages"])
        assert "read_file(" in request["messages"][0]["content"]  # some never show the schema
        if said := objection(request):
            refusals.append(said)
            return failure(400, said)
        if blanks:
            return blanks.pop()
        return raw(content=wrapping.format(json.dumps(replies[len(mine)])), **added)

    (work / "a.txt").write_text("the text")
    model.will(respond)
    env = {"OPENAI_API_KEY": "another"} | {variable: "its-own"}
    assert events_of(build("v11", model=name, env=env))[-1]["reason"] == "done"
    assert "the text" in model.last_message and rung(model.requests[-1]) == last_rung
    assert len(refusals) == (objection is anthropic) and set(model.keys) == {"Bearer its-own"}
    assert model.requests[-1]["model"] == name.split(":", 1)[-1]


def test_a_model_on_this_computer_may_leave_out_what_may_be_null(build, model):
    agent = build("v03")
    agent.model.provider = PROVIDERS["local"]
    model.will(finish())
    events_of(agent)
    shape = model.requests[0]["response_format"]["json_schema"]["schema"]
    reading = shape["properties"]["action"]["anyOf"][0]
    assert reading["required"] == ["tool", "path"] and "limit" in reading["properties"]
