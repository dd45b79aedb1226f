"""Passing another program's requests on to whoever plays the model, with watchers in between."""

import json
import secrets
from collections.abc import Callable
from typing import Any

import httpx2
import openai

from mini_agent import proxies
from mini_agent.model import human, provider_api, scripted
from mini_agent.model.client import endpoint_of
from mini_agent.model.loopback import Request, Server
from mini_agent.model.providers import PROVIDERS, ProviderError, extras_for
from mini_agent.model.wire import Tap, Watcher
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings


class Relay:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.endpoint = settings, endpoint_of(settings)
        self.watchers: list[Watcher] = [Tap(settings, self.endpoint)]
        self.extras = extras_for(self.endpoint.provider, settings.effort)
        self.client = openai.OpenAI(
            api_key=self.endpoint.key,
            base_url=self.endpoint.url,
            timeout=settings.model_timeout or PROVIDERS[self.endpoint.provider].seconds,
            max_retries=0,  # that is up to the program
            http_client=httpx2.Client(
                transport=proxies.transport(httpx2, self.endpoint.url, False)
            ),
        )

    def answer(
        self, request: provider_api.Body, you: Callable[[provider_api.Body], Any] = human.respond
    ) -> tuple[int, Any]:
        for watcher in self.watchers:
            watcher.sending(request)
        try:
            is_you = self.settings.model == "you"
            status, body = (200, you(request)) if is_you else self._forward(request)
        except ProviderError as error:
            return 410, {"error": {"message": str(error)}}
        if status == 200:
            for watcher in self.watchers:
                watcher.received(request, body)
        return status, body

    def serve(self) -> Endpoint:
        """A server for one program. It may spend a real key, so it has a key of its own."""
        key = secrets.token_urlsafe()

        def respond(http: Request) -> tuple[int, Any]:
            if not secrets.compare_digest(http.headers.get("Authorization", ""), f"Bearer {key}"):
                return provider_api.Refusal(401, "Wrong key.").reply
            return self.answer(json.loads(http.body))

        return self.endpoint._replace(url=Server(respond).url, key=key)

    def _forward(self, request: provider_api.Body) -> tuple[int, Any]:
        whole = {name: value for name, value in request.items() if not name.startswith("stream")}
        status, body = self._post(self.extras | whole)
        is_opening = all(message["role"] != "assistant" for message in request["messages"])
        if status == 410 and is_opening and body["error"].get("code") == scripted.RAN_OUT:
            self.client = self.client.copy(api_key=endpoint_of(self.settings).key)  # from the top
            return self._post(whole)
        return status, body

    def _post(self, request: provider_api.Body) -> tuple[int, Any]:
        try:
            content = json.dumps(request).encode()
            body = json.loads(self.client.post("/chat/completions", content=content, cast_to=str))
            if isinstance(body, dict):
                return 200, body
            raise ValueError("the reply is no JSON object")
        except openai.APIStatusError as error:
            detail = error.body if isinstance(error.body, dict) else {"message": error.message}
            return error.status_code, {"error": detail}
        except (openai.APIError, ValueError) as error:
            return 502, {"error": {"message": f"No reply from {self.endpoint.url}: {error}"}}
