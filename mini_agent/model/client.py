"""One request to whoever plays the model: a provider, this computer, a script or you."""

import asyncio
import json
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import openai

from mini_agent.model import human, local, scripted, wire
from mini_agent.model.messages import PICTURE_TOKENS, pictures_of, without_pictures
from mini_agent.model.providers import PROVIDERS, ProviderError, explain, locate
from mini_agent.protocols import Completion, Endpoint, Wrappable
from mini_agent.settings import Settings

# A client is slow to set up and belongs to one event loop, so that loop's agents share it.
_clients: WeakKeyDictionary[Any, dict[str, openai.AsyncOpenAI]] = WeakKeyDictionary()


def endpoint_of(settings: Settings) -> Endpoint:
    if settings.model == "you":
        return Endpoint("you", human.server().url, "none")
    if settings.model.startswith("script:"):
        return scripted.serve(Path(settings.model.removeprefix("script:")))
    if settings.model.partition(":")[0] == "local":
        return local.serve(settings.model.partition(":")[2])
    return locate(settings)


class Model(Wrappable):
    """`wrap(wrapper)` puts `wrapper(send, messages, response_format)` around each request."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.endpoint = endpoint_of(settings)
        self.provider = PROVIDERS[self.endpoint.provider]
        self.ladder = self.provider.ladder
        self._tap = wire.Tap(settings, self.endpoint)

    async def complete(self, messages: list[Any], response_format: dict[str, Any]) -> Completion:
        """Ask for this format. If the server rejects it, go down the ladder to a weaker one."""
        formats = {
            "json_schema": response_format,
            "json_object": {"type": "json_object"},
            "prompt": None,
        }
        ladder = self.ladder
        while True:
            try:
                completion = await self._wrapped(self.send)(messages, formats[ladder[0]])
            except ProviderError as error:
                if error.kind != "format" or len(ladder) == 1:
                    raise
                ladder = ladder[1:]
            else:
                self.ladder = ladder  # start here next time
                return completion

    async def send(self, messages: list[Any], response_format: Any = None) -> Completion:
        request: dict[str, Any] = {"model": self.endpoint.model, "messages": messages}
        if response_format:
            request["response_format"] = response_format
        request |= self.provider.extras
        self._tap.sending(request)
        # You answer in this thread, not through the server, so that Ctrl-C reaches the prompt.
        body = human.respond(request) if self.settings.model == "you" else await self._post(request)
        self._tap.received(request, body)
        return completion_of(request, body)

    async def _post(self, request: dict[str, Any]) -> dict[str, Any]:
        client = self._client()
        try:
            # Not `chat.completions.create`, which copies and checks the whole history each time.
            data = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
            content = data.encode(errors="replace")
            text = await client.post("/chat/completions", content=content, cast_to=str)
            # A lone half of a surrogate pair could be neither printed nor sent back.
            text = json.dumps(json.loads(text), ensure_ascii=False)
            body = json.loads(text.encode(errors="replace"))
            if isinstance(body, dict) and not body.get("error"):
                return body
            status, detail = 200, text
        except openai.APIError as error:
            status = getattr(error, "status_code", 0)
            detail = json.dumps(error.body, ensure_ascii=False) if error.body else error.message
        except (ValueError, RecursionError) as error:
            status, detail = 200, f"not JSON: {error}"
        raise explain(self.endpoint, status, self.settings.redact(detail))

    def _client(self) -> openai.AsyncOpenAI:
        clients = _clients.setdefault(asyncio.get_running_loop(), {})
        _, url, key, _ = self.endpoint
        if url not in clients:
            clients[url] = openai.AsyncOpenAI(
                api_key=key, base_url=url, timeout=self.provider.seconds
            )
        return clients[url] if clients[url].api_key == key else clients[url].copy(api_key=key)


def completion_of(request: dict[str, Any], body: dict[str, Any]) -> Completion:
    """Servers leave out any field they please; a missing reply reads as an empty one."""
    choices = body.get("choices")
    choice = _mapping(choices[0] if isinstance(choices, list) and choices else None)
    message = {k: v for k, v in _mapping(choice.get("message")).items() if v not in (None, [])}
    message.pop("tool_calls", None)  # none were offered, and each would need a result of its own
    content = message.get("content", "")
    if isinstance(content, list):
        content = "".join(str(_mapping(part).get("text", "")) for part in content)
    message |= {"role": "assistant", "content": str(content)}
    reason, usage = choice.get("finish_reason"), _mapping(body.get("usage"))
    filtered = "The provider's content filter stopped the reply." * (reason == "content_filter")
    return Completion(
        message,
        cut_off=reason == "length",
        refusal=str(message.get("refusal") or filtered),
        tokens_in=_count(usage.get("prompt_tokens"), request["messages"]),
        tokens_out=_count(usage.get("completion_tokens"), [message]),
    )


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(reported: Any, messages: list[Any]) -> int:
    """Estimate what the server did not count, so that the budget still holds."""
    if isinstance(reported, int):
        return reported
    texts = [without_pictures(message) for message in messages]
    pictures = sum(len(pictures_of(message)) for message in messages)
    return len(json.dumps(texts, ensure_ascii=False).encode()) // 4 + pictures * PICTURE_TOKENS
