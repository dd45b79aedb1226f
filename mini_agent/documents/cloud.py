"""The care around a LlamaCloud job: what may go, how long to wait, and leaving nothing behind."""

from __future__ import annotations

import asyncio
import importlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

from mini_agent import proxies
from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.readers.file_kinds import IMAGE
from mini_agent.settings import Settings

if TYPE_CHECKING:
    from v02_structured import Agent

T = TypeVar("T")
KEY = "LLAMA_CLOUD_API_KEY"
URL = "https://api.cloud.llamaindex.ai"
POLL_SECONDS = 1.0  # doubled after each poll, up to eight times this
TIDY_SECONDS = 10
PARSE_OPTIONS = {  # tables as Markdown, and charts as their data
    "version": "latest",
    "disable_cache": True,  # or the service keeps the result for 48 hours
    "output_options": {"markdown": {"tables": {"output_tables_as_markdown": True}}},
    "processing_options": {"specialized_chart_parsing": "efficient"},
    "agentic_options": {"custom_prompt": "Describe each chart, and give its data."},
}
CLASSIFY_OPTIONS = {"parsing_configuration": {"max_pages": 5}}  # each page is paid for
KEPT = (
    "It is deleted afterwards, but the text that classify reads may be cached there for 48 hours."
)
WAITING = "LlamaCloud is limiting our requests, so this will take longer."
FIXES = {
    401: f"refused the key. Check {KEY}; a key for the EU also needs LLAMA_CLOUD_BASE_URL",
    402: "has no credit left. Add some, or use --parser local",
    429: "is limiting our requests. Wait a minute",
}

_told: WeakSet[Agent] = WeakSet()  # the agents whose user knows that files are leaving


class CloudError(UserError):
    """The service failed, in a way that reading the file locally would get around."""


def check_settings(settings: Settings) -> None:
    if settings.parser == "cloud" and not settings.env.get(KEY):
        raise UserError(f"--parser cloud needs {KEY}. Set it, or use --parser local.")


def wants(settings: Settings, path: str, data: bytes) -> bool:
    """Decided by the bytes, so that a spreadsheet stays here whatever it is called."""
    if settings.parser == "local" or not settings.env.get(KEY):
        return False
    is_office = formats.by_name(path).cloud_if_asked and b"xl/workbook" not in data
    is_office = is_office and data.startswith(b"PK") and settings.parser == "cloud"
    return is_office or data.startswith(b"%PDF-") or bool(IMAGE.match(data))


async def or_else(
    agent: Agent, path: str, data: bytes, ask: Callable[[], Awaitable[T]]
) -> tuple[T | None, str]:
    """LlamaCloud's answer; or None if the file is to be read here, with a note if it failed."""
    try:
        return await ask() if wants(agent.settings, path, data) else None, ""
    except CloudError as error:
        if agent.settings.parser == "cloud":
            raise
        agent.notify(notice := f"{error} Reading {path} on this computer instead.")
        return None, f"Note: {notice}\n\n"


class Remote:
    """One uploaded file, and the jobs on it."""

    def __init__(self, client: Any, seconds: float) -> None:
        self.client, self.seconds = client, seconds
        self.file_id = ""
        self.jobs: list[tuple[Any, str]] = []
        self.finished: set[str] = set()

    async def run(self, api: Any, **options: Any) -> str:
        """Start a job on `client.parsing`, `.extract` or `.classify`, and wait for it to end."""
        job = await _noted(api.create(**options), lambda job: self.jobs.append((api, job.id)))
        # Not the SDK's `wait_for_completion`, which returns a failed job as if it had worked.
        deadline, pause = time.monotonic() + self.seconds, POLL_SECONDS
        while job.status not in ("COMPLETED", "FAILED", "CANCELLED"):
            if time.monotonic() > deadline:
                raise TimeoutError
            await asyncio.sleep(pause)
            pause = min(pause * 2, POLL_SECONDS * 8)
            reply = await api.get(job.id)
            job = reply.job if api is self.client.parsing else reply
        self.finished.add(job.id)
        if job.status != "COMPLETED":
            raise RuntimeError(
                f"job {job.status.lower()}: {job.error_message or 'no reason given'}"
            )
        return str(job.id)

    async def tidy(self) -> None:
        """Jobs hold the document's text too, so they are deleted along with the file."""
        for api, job_id in self.jobs:
            if job_id not in self.finished:
                with suppress(Exception):  # it may have ended by itself
                    await api.cancel(job_id, timeout=TIDY_SECONDS)
        try:
            if self.file_id:
                await self.client.files.delete(self.file_id, timeout=TIDY_SECONDS)
        finally:
            for api, job_id in self.jobs:
                await api.delete(job_id, timeout=TIDY_SECONDS)


@asynccontextmanager
async def upload(agent: Agent, path: str, data: bytes, purpose: str) -> AsyncIterator[Remote]:
    """Send the bytes straight from memory, and delete them however the block ends."""
    settings, notify = agent.settings, agent.notify
    if agent not in _told:
        _told.add(agent)
        notify(
            f"Sending {path} to LlamaCloud, as any PDF or image. --parser local stops that.\n{KEPT}"
        )
    async with await _client(settings, lambda: notify(WAITING)) as client:
        remote = Remote(client, settings.number("LLAMA_CLOUD_TIMEOUT", 300))
        try:
            sending = client.files.create(file=(PurePosixPath(path).name, data), purpose=purpose)
            await _noted(sending, lambda file: setattr(remote, "file_id", file.id))
            yield remote
        except Exception as error:
            raise CloudError(
                settings.redact(f"LlamaCloud {_explain(error, remote.seconds)}.")
            ) from error
        finally:
            try:
                await remote.tidy()
            except Exception:
                notify(f"{path} or its results may still be in LlamaCloud. Delete them there.")


async def check_key(settings: Settings) -> None:
    """A request that uploads nothing and costs nothing."""
    async with await _client(settings) as client:
        try:
            await client.projects.list()
        except Exception as error:
            raise CloudError(f"LlamaCloud {_explain(error, 0)}.") from error


async def _client(settings: Settings, on_wait: Callable[[], None] | None = None) -> Any:
    """With `on_wait`, it waits out the rate limit."""
    sdk = await asyncio.to_thread(importlib.import_module, "llama_cloud")
    import httpx

    from mini_agent.documents.rate_limit import Patient

    url = settings.env.get("LLAMA_CLOUD_BASE_URL") or URL
    transport = proxies.transport(httpx, url)
    if on_wait:
        transport = Patient(transport, on_wait)
    http = httpx.AsyncClient(transport=transport, follow_redirects=True)
    return sdk.AsyncLlamaCloud(
        api_key=settings.env[KEY], base_url=url, max_retries=2, http_client=http
    )


async def _noted(request: Awaitable[Any], note: Callable[[Any], None]) -> Any:
    """Learn the id of what a request creates even when cancelled, so that it can be undone."""
    task = asyncio.ensure_future(request)
    try:
        result = await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            note(await asyncio.wait_for(task, TIDY_SECONDS))
        raise
    note(result)
    return result


def _explain(error: Exception, seconds: float) -> str:
    status = getattr(error, "status_code", 0)
    if fix := FIXES.get(401 if status == 403 else status):
        return fix
    if isinstance(error, TimeoutError):
        return f"did not finish in {seconds:g} seconds. Raise LLAMA_CLOUD_TIMEOUT"
    if status >= 500 or type(error).__name__ in ("APIConnectionError", "APITimeoutError"):
        return "is down or out of reach. Try again later"
    return f"could not read the file ({' '.join(str(error).split())[:200]})"
