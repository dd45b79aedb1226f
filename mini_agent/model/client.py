"""One request to whoever plays the model: a provider, this computer, a script or you."""

import asyncio
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import openai

from mini_agent.model import (
    budget,
    claude,
    http_request,
    human,
    local,
    ollama,
    scripted,
    split_schema,
    wire,
)
from mini_agent.model.messages import text_of
from mini_agent.model.providers import (
    NO_SCHEMAS,
    PROVIDERS,
    UNENFORCED,
    ProviderError,
    extras_for,
    locate,
)
from mini_agent.model.token_counts import completion_of, estimate
from mini_agent.person import keyboard
from mini_agent.protocols import Endpoint, Wrappable
from mini_agent.settings import Settings
from v02_structured import Completion

WEAKER = {
    "choose_then_fill": "The schema is too large for this server, so each step takes two calls.",
    "json_object": "This server holds {} only to JSON, not to the schema. We still check each one.",
    "prompt": "This server does not hold {} to any format. We still check each one.",
}
DROPPING = (
    "The server read {:,} tokens of about {:,}, so it seems to drop earlier messages. "
    "Enlarge its context (Ollama: OLLAMA_CONTEXT_LENGTH), or lower AGENT_CONTEXT_TOKENS."
)
PAUSES = (1, 2, 4, 8, 16, 32)  # seconds, for a rate limit that does not say: a minute in all
MAX_BYTES_A_TOKEN = 7  # ordinary text has 3 to 5
REPLIES = "its replies"  # what `Model.ladder` is for
_logged: set[tuple[str, str]] = set()


def endpoint_of(settings: Settings) -> Endpoint:
    if settings.model == "you":
        return Endpoint("you", "", "none")  # no server: you are asked in this process
    if settings.model.startswith("script:"):
        return scripted.serve(Path(settings.model.removeprefix("script:")))
    if settings.model.partition(":")[0] == "local":
        return local.serve(settings.model.partition(":")[2])
    return locate(settings)


class Model(Wrappable):
    """`wrap(wrapper)` puts `wrapper(send, messages, response_format)` around each request."""

    Error = ProviderError

    def __init__(self, settings: Settings, notify: Callable[[str], None] = keyboard.say) -> None:
        self.settings, self.notify = settings, notify
        self.endpoint = endpoint_of(settings)
        self.provider = PROVIDERS[self.endpoint.provider]
        self.ladder = self.provider.ladder
        self._own_api: Any = None  # a module that speaks it, where Chat Completions will not do
        if self.endpoint.provider == "ollama":
            self._own_api = ollama
        elif self.endpoint.provider == "anthropic" and not settings.base_url:
            self._own_api = claude
        self.own_ladders: dict[str, tuple[str, ...]] = {}  # of single tools, and of side questions
        self.logs_warnings = bool(settings.user)  # a served user cannot act on them
        self._tap, self._told = wire.Tap(settings, self.endpoint), set[str]()

    async def complete(self, messages: list[Any], response_format: dict[str, Any]) -> Completion:
        """Ask for this format. If the server rejects it, go down the ladder to a weaker one."""
        subject = REPLIES if split_schema.tools_in(response_format) else "side questions"
        return await self.descend(subject, messages, response_format)

    async def descend(
        self, subject: str, messages: list[Any], wanted: dict[str, Any]
    ) -> Completion:
        """Each subject keeps its own rung, so one tool that is refused costs the others nothing."""
        ladder = self.ladder
        if subject != REPLIES:
            usual = tuple(rung for rung in self.provider.ladder if rung != "choose_then_fill")
            ladder = self.own_ladders.get(subject) or usual
        first = ladder[0]
        while True:
            try:
                completion = await self._ask(ladder[0], messages, wanted)
                break
            except ProviderError as error:
                if error.kind != "format" or len(ladder) == 1:
                    raise
                ladder = ladder[1:]
                if NO_SCHEMAS.search(str(error)):  # a smaller one would fare no better
                    ladder = tuple(rung for rung in ladder if rung in UNENFORCED)
        if subject == REPLIES:
            self.ladder = ladder  # start here next time
        elif ladder[0] != first:
            self.own_ladders[subject] = ladder
        if ladder[0] in WEAKER and (subject == REPLIES or ladder[0] != first):
            self._warn(WEAKER[ladder[0]].format(subject))
        return completion

    async def _ask(self, rung: str, messages: list[Any], wanted: dict[str, Any]) -> Completion:
        send = self._wrapped(self.send)
        if rung == "choose_then_fill":
            return await split_schema.complete(
                messages, split_schema.tools_in(wanted), send, self.descend
            )
        formats = {"json_schema": wanted, "json_object": {"type": "json_object"}, "prompt": None}
        return await send(messages, formats[rung])

    async def send(self, messages: list[Any], response_format: Any = None) -> Completion:
        request: dict[str, Any] = {"model": self.endpoint.model, "messages": messages}
        if response_format:
            is_loose = self.provider.may_omit and split_schema.tools_in(response_format)
            request["response_format"] = (
                split_schema.loose(response_format) if is_loose else response_format
            )
        if self.settings.max_output_tokens:
            request[self.provider.output_limit] = self.settings.max_output_tokens
        request |= extras_for(self.endpoint.provider, self.settings.effort)
        completion = completion_of(request, await self._patiently(request))
        self._watch_context(messages, completion.tokens_in)
        return completion

    async def _patiently(self, request: dict[str, Any]) -> dict[str, Any]:
        """Wait out a rate limit, as long as the task has the time."""
        pauses = iter(PAUSES)
        while True:
            try:
                return await self._exchange(request)
            except ProviderError as error:
                wait = next(pauses, None) if error.wait is None else max(error.wait, 0.5)
                if error.kind != "rate" or wait is None or wait >= budget.seconds_left():
                    raise
            self.notify(f"The provider's rate limit is reached. Waiting {wait:g} s.")
            await asyncio.sleep(wait)

    async def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        api = self._own_api
        self._tap.sending(sent := api.request_for(request, self.settings) if api else request)
        if self.settings.model == "you":  # in this thread, so that Ctrl-C reaches the prompt
            reply = human.respond(request)
        elif api:
            reply = await api.post(self.endpoint, sent, self.settings)
        else:
            route = (openai, openai.AsyncOpenAI, self.endpoint, "/chat/completions")
            reply = await http_request.post(*route, request, self.settings)
        self._tap.show("reply", reply)
        self._tap.record(request, body := api.as_chat(request, reply) if api else reply)
        return body

    def _watch_context(self, messages: list[Any], read: int) -> None:
        """A server with too small a context may drop messages and say nothing."""
        sent = sum(len(text_of(message).encode()) for message in messages)
        is_real = read >= 500 and not self.settings.model.startswith("script:")
        if is_real and sent / read > MAX_BYTES_A_TOKEN and "context" not in self._told:
            self._told.add("context")
            self._warn(DROPPING.format(read, estimate(messages)))

    def _warn(self, text: str) -> None:
        """Once."""
        key = self.endpoint.url, re.sub(r"[\d,]", "", text)
        if not self.logs_warnings and text not in self._told:
            self.notify(text)
        elif self.logs_warnings and key not in _logged:
            _logged.add(key)
            logging.getLogger("mini_agent").warning("%s", text)
        self._told.add(text)
