"""One HTTP request to a provider, through its own SDK, and what to make of a failure."""

import asyncio
import json
import re
from typing import Any
from weakref import WeakKeyDictionary

import httpx2

from mini_agent import proxies
from mini_agent.model.providers import PROVIDERS, ProviderError, explain
from mini_agent.protocols import Endpoint
from mini_agent.settings import Settings

WAIT_IN_BODY = re.compile(r"(?:retryDelay\W+|(?:try again|retry) in )(\d+(?:\.\d+)?) ?(ms|s)")
TIMEOUT = httpx2.Timeout(None, connect=10)  # the SDK would ask a slow model twice more
# A client is slow to set up and belongs to one event loop, so that loop's agents share it.
_clients: WeakKeyDictionary[Any, dict[tuple[Any, str], Any]] = WeakKeyDictionary()


async def post(
    sdk: Any, kind: Any, endpoint: Endpoint, path: str, request: Any, settings: Settings
) -> dict[str, Any]:
    """`sdk` is the module openai or anthropic, and `kind` its client."""
    client, wait = _client(kind, endpoint), None
    seconds = settings.model_timeout or PROVIDERS[endpoint.provider].seconds
    try:
        # Not the SDK's `create`, which copies and checks the whole history each time.
        data = json.dumps(request, ensure_ascii=False, separators=(",", ":"))
        async with asyncio.timeout(seconds):
            text = await client.post(path, content=data.encode(errors="replace"), cast_to=str)
        # A lone half of a surrogate pair could be neither printed nor sent back.
        text = json.dumps(json.loads(text), ensure_ascii=False)
        body = json.loads(text.encode(errors="replace"))
        if isinstance(body, dict) and not body.get("error"):
            return body
        status, detail = 200, text
    except TimeoutError:
        fix = "Raise --model-timeout, or lower --effort."
        raise ProviderError(
            "slow", f"The model is slow: no reply in {seconds:g} s. {fix}"
        ) from None
    except sdk.APIError as error:
        status = getattr(error, "status_code", 0)
        detail = json.dumps(error.body, ensure_ascii=False) if error.body else error.message
        wait = _wait(error.response.headers, detail) if status else None
    except (ValueError, RecursionError) as error:
        status, detail = 200, f"not JSON: {error}"
    failure = explain(endpoint, status, settings.redact(detail), settings.effort)
    failure.wait = wait
    raise failure


def _wait(headers: Any, detail: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    found = WAIT_IN_BODY.search(detail)
    return float(found[1]) / (1000 if found[2] == "ms" else 1) if found else None


def _client(kind: Any, endpoint: Endpoint) -> Any:
    clients = _clients.setdefault(asyncio.get_running_loop(), {})
    _, url, key, _ = endpoint
    if (kind, url) not in clients:
        http = httpx2.AsyncClient(
            transport=proxies.transport(httpx2, url),
            follow_redirects=True,
            event_hooks={"response": [_leave_rate_limits_to_us]},
        )
        clients[kind, url] = kind(api_key=key, base_url=url, timeout=TIMEOUT, http_client=http)
    client = clients[kind, url]
    return client if client.api_key == key else client.copy(api_key=key)


async def _leave_rate_limits_to_us(response: httpx2.Response) -> None:
    """The SDK would wait in silence, and give up after two tries."""
    if response.status_code == 429:
        response.headers["x-should-retry"] = "false"
