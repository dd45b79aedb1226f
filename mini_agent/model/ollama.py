"""Ollama's own API, in Chat Completions' terms. Only there can its context be set, and can it
be told to refuse a long conversation rather than drop the start of it."""

from typing import Any

import openai

from mini_agent.model import http_request
from mini_agent.model.messages import pictures_of, text_of
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings

CONTEXT = 32_768  # tokens; a model that was trained on fewer gets those


def request_for(chat: dict[str, Any], settings: Settings) -> dict[str, Any]:
    options = {"num_ctx": int(settings.number("OLLAMA_CONTEXT_LENGTH", CONTEXT))}
    if "max_tokens" in chat:
        options["num_predict"] = chat["max_tokens"]
    request = {"model": chat["model"], "messages": list(map(_message, chat["messages"]))}
    request |= {"options": options, "stream": False, "truncate": False, "shift": False}
    if form := chat.get("response_format"):
        request["format"] = form["json_schema"]["schema"] if "json_schema" in form else "json"
    if effort := chat.get("reasoning_effort"):
        request["think"] = False if effort == "none" else effort
    return request


async def post(endpoint: Endpoint, request: dict[str, Any], settings: Settings) -> dict[str, Any]:
    root = endpoint._replace(url=endpoint.url.rstrip("/").removesuffix("/v1"))
    return await http_request.post(openai, openai.AsyncOpenAI, root, "/api/chat", request, settings)


def as_chat(chat: dict[str, Any], reply: dict[str, Any]) -> dict[str, Any]:
    """The reply, as the body of a chat completion."""
    choice = {"message": reply.get("message"), "finish_reason": reply.get("done_reason")}
    usage = {
        "prompt_tokens": reply.get("prompt_eval_count"),
        "completion_tokens": reply.get("eval_count"),
    }
    return {"choices": [choice], "usage": usage}


def _message(message: dict[str, Any]) -> dict[str, Any]:
    images = [url.partition(";base64,")[2] for url in pictures_of(message)]
    return {"role": message["role"], "content": text_of(message), "images": images}
