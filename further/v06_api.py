"""v06: programs want the agent too, so put HTTP in front of the same queue.

A task outlasts a request. So a client posts a task, gets an id, and polls or follows its
events. Each Bearer key is one user, with their own files, conversation and rate limits.

Try it: AGENT_API_KEYS=<32 characters or more> python further/v06_api.py, and open /docs
"""

import hashlib
import hmac
import json
import logging
import math
import re
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, StringConstraints
from starlette.types import ASGIApp, Receive, Scope, Send

from mini_agent.errors import UserError
from mini_agent.protocols import Build
from mini_agent.serving import launch, rates, web
from mini_agent.serving.queue import Full, OpenQueue, TaskQueue
from mini_agent.serving.runner import open_queue
from mini_agent.serving.store import Task
from mini_agent.settings import Settings
from mini_agent.workspace.rules import offered
from v04_doc_tools import build

PUBLIC = re.compile(r"/(health|docs|redoc|openapi\.json|static-offline-docs/.+)")
STATUS = {None: "pending", "done": "success", "cancelled": "cancelled"}  # any other: failed
log = logging.getLogger("mini_agent")


class Gate:
    """Checks the key and the size before any route reads a byte of the body."""

    def __init__(self, app: ASGIApp, keys: list[str]) -> None:
        self.app, self.digests = app, [hashlib.sha256(key.encode()).digest() for key in keys]

    def user(self, request: Request) -> str:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        given = hashlib.sha256(key.strip().encode()).digest()
        # Every key is compared in full, so that timing tells a guesser nothing.
        matches = [hmac.compare_digest(given, digest) for digest in self.digests]
        if scheme.lower() != "bearer" or not any(matches):
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, "Send a valid key: Authorization: Bearer KEY", challenge)
        return given.hex()[:32]  # the key itself is never stored

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not PUBLIC.fullmatch(scope["path"]):
            scope["path"] = re.sub(r"^/task(?=/|$)", "/tasks", scope["path"])
            request = Request(scope)
            try:
                request.state.user = self.user(request)
                receive = web.capped(request, receive)
            except HTTPException as error:
                app = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        await app(scope, receive, send)


def per_minute(count: int) -> list[Any]:
    """A rate limit for one route. It counts by user, whichever task or file is asked for."""

    async def check(request: Request) -> None:
        queue, user = caller(request)
        if wait := rates.admit(queue.store, f"{user} {request.scope['route'].name}", count):
            retry = {"Retry-After": str(math.ceil(wait))}  # when the oldest is a minute old
            raise HTTPException(429, f"The limit here is {count} requests a minute.", retry)

    return [Depends(check)]


def caller(request: Request) -> tuple[TaskQueue, str]:
    return request.app.state.queue, request.state.user


def own_task(request: Request, task_id: str) -> tuple[TaskQueue, Task]:
    """Another user's task looks exactly like one that does not exist."""
    queue, user = caller(request)
    task = queue.store.find(task_id)
    if not task or task.user != user:
        raise HTTPException(404, "There is no such task.")
    return queue, task


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
routes = APIRouter()


class NewTask(BaseModel):
    prompt: Text


class Answer(BaseModel):
    answer: Text


@routes.post("/files", dependencies=per_minute(300), openapi_extra=web.UPLOAD_FORM)
async def upload_file(request: Request) -> dict[str, str]:
    queue, user = caller(request)
    name, data = await web.uploaded(request)
    return {"new_file_path": await queue.upload(user, name, data)}


@routes.get("/files", dependencies=per_minute(300))
async def list_files(request: Request) -> list[dict[str, Any]]:
    queue, user = caller(request)
    sizes = await queue.with_files(user, lambda files: offered(files.sizes()))
    return [{"path": path, "size": size} for path, size in sizes.items()]


@routes.get("/files/{path:path}", dependencies=per_minute(300))
async def download_file(request: Request, path: str) -> Response:
    queue, user = caller(request)
    try:
        return web.download(path, await queue.with_files(user, lambda files: files.read(path)))
    except UserError as error:
        raise HTTPException(404, "There is no such file. GET /files lists them.") from error


@routes.post("/tasks", dependencies=per_minute(60))
async def create_task(request: Request, body: NewTask) -> dict[str, str]:
    queue, user = caller(request)
    try:
        async with queue.store.kept():
            return {"task_id": queue.submit(user, body.prompt).id}
    except Full as error:
        raise HTTPException(429, str(error), {"Retry-After": "10"}) from error


@routes.get("/tasks", dependencies=per_minute(300))
async def list_tasks(request: Request) -> list[dict[str, str]]:
    """The latest 100, newest first."""
    queue, user = caller(request)
    tasks = queue.store.latest(user, 100)
    return [{"task_id": task.id, "status": status(task), "prompt": task.prompt} for task in tasks]


@routes.get("/tasks/{task_id}", dependencies=per_minute(300))
async def get_task(request: Request, task_id: str) -> dict[str, Any]:
    queue, task = own_task(request, task_id)
    stop, question, output = task.stop, queue.question(task.id), None
    if status(task) == "success":
        events = queue.store.events(task.id).values()
        tools = [event["tool"] for event in events if event["type"] == "action"]
        output = ["\n".join(tools), stop["answer"]]
    return {
        "status": status(task),
        "output": output,
        "error": stop["answer"] if status(task) == "failed" else None,
        "question": question and question.text,
        "options": question.options if question else [],
        "plan": queue.store.plan(task.id),
        "files": stop.get("files", []),
        "usage": stop.get("usage"),
        "reason": stop.get("reason"),
    }


def status(task: Task) -> str:
    return STATUS.get(task.stop.get("reason"), "failed")


@routes.delete("/tasks/{task_id}", status_code=204, dependencies=per_minute(60))
async def cancel_task(request: Request, task_id: str) -> None:
    queue, task = own_task(request, task_id)
    await queue.cancel([task])


@routes.post("/tasks/{task_id}/answer", status_code=204, dependencies=per_minute(60))
async def answer_question(request: Request, task_id: str, body: Answer) -> None:
    queue, task = own_task(request, task_id)
    try:
        queue.answer(task, body.answer)
    except UserError as error:
        raise HTTPException(409, str(error)) from error


@routes.get("/tasks/{task_id}/events", dependencies=per_minute(60))
async def follow_events(
    request: Request, task_id: str, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
) -> Response:
    """Server-sent events, from the first or from after Last-Event-ID, until the task stops."""
    queue, task = own_task(request, task_id)

    async def stream() -> AsyncIterator[str]:
        async for events in queue.follow(task.id, last_event_id):
            lines = (f"id: {number}\ndata: {json.dumps(events[number])}\n\n" for number in events)
            yield "".join(lines) or ": still here\n\n"

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(), headers=headers, media_type="text/event-stream")


@routes.delete("/conversation", status_code=204, dependencies=per_minute(60))
async def new_conversation(request: Request) -> None:
    queue, user = caller(request)
    await queue.forget(user)


@routes.post("/commands/{name}", dependencies=per_minute(60))
async def run_command(request: Request, name: str, argument: str = "") -> dict[str, str]:
    """The commands that later stages add: diff, undo, log and memory."""
    queue, user = caller(request)
    if name not in queue.commands:
        raise HTTPException(404, f"The commands are: {', '.join(queue.commands) or 'none'}.")
    return {"text": await queue.command(user, name, argument)}


async def health(request: Request) -> dict[str, str]:
    request.app.state.queue.store.find("")  # 503 if the database does not answer
    return {"status": "ok"}


def create_app(queue: TaskQueue, keys: list[str], origins: list[str]) -> FastAPI:
    app = FastAPIOffline(title="mini-agent")  # keys are typed into /docs, so no CDN may script it
    app.state.queue = queue
    app.include_router(routes)
    app.get("/health")(health)
    web.document_bearer_key(app)
    web.explain_errors(app)
    app.add_middleware(Gate, keys=keys)
    # Added last, so it runs first: a browser's preflight never carries a key.
    anything: Any = dict.fromkeys(("allow_methods", "allow_headers", "expose_headers"), ["*"])
    app.add_middleware(CORSMiddleware, allow_origins=origins, **anything)
    return app


async def serve(
    build: Build,
    settings: Settings,
    host: str = "127.0.0.1",
    port: int = 8000,
    queues: OpenQueue = open_queue,
    extend: Callable[[FastAPI], None] = lambda app: None,
) -> None:
    keys = settings.api_keys()
    with web.listen(host, port) as listener:
        users = {hashlib.sha256(key.encode()).hexdigest()[:32] for key in keys}
        async with queues(build, settings, "http").only_for(users) as queue:
            app = create_app(queue, keys, settings.listed("AGENT_CORS_ORIGINS"))
            extend(app)  # `mini-agent serve` adds a page for people
            log.info("Serving http://%s:%d/docs", host, listener.getsockname()[1])
            await web.run(app, listener)


if __name__ == "__main__":
    launch.main(serve, build, __doc__, listens=True)
