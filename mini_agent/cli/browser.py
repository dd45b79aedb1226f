"""`mini-agent web`: v06's routes and the page, for one person and their folder."""

import asyncio
import secrets
import threading
import webbrowser
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request

from mini_agent.cli.checkup import Doctor
from mini_agent.cli.stages import stage
from mini_agent.errors import UserError
from mini_agent.person import keyboard
from mini_agent.protocols import Build
from mini_agent.serving import logs, web
from mini_agent.settings import Settings
from mini_agent.web import desk
from mini_agent.web.folder import OWNER, Choice, FolderQueue
from mini_agent.web.front import Front

PORT = 8600
SECONDS = 60  # to try a model
setup = APIRouter(prefix="/setup")


@setup.get("")
async def offers(request: Request) -> dict[str, Any]:
    queue: FolderQueue = request.app.state.queue
    demo = queue.demo(request.state.user) if request.state.user != OWNER else None
    about = {
        "is_fixed": queue.is_fixed,
        "base_url": "" if queue.is_fixed else queue.settings.base_url,
    }
    return about | {"demo": demo and [demo.task, *demo.answers]}


@setup.put("")
async def connect(request: Request, choice: Choice) -> dict[str, str]:
    """Nothing is kept unless the model answers. No route ever gives the key back."""
    queue: FolderQueue = request.app.state.queue
    settings = choice.applied(queue.settings)
    try:
        await asyncio.wait_for(Doctor(queue.build, settings).model(), SECONDS)
    except (UserError, TimeoutError) as error:
        kind = "network" if isinstance(error, TimeoutError) else getattr(error, "kind", "")
        said = web.voice_of(request)(settings.redact(str(error)), "answers" if kind else "lines")
        return {"problem": kind or "other", "detail": said}
    choice.save(settings)
    queue.settings, queue.has_model = settings, True
    logs.start(settings)  # so that they hide this key too
    return {}


async def as_owner(request: Request) -> None:
    """The token is new at each start, so it cannot name the user as a key does."""
    is_demo = "X-Demo" in request.headers
    request.state.user = web.voice_of(request).language if is_demo else OWNER


def add_page(app: FastAPI) -> None:
    """For `mini-agent serve`."""
    app.include_router(desk.routes, dependencies=stage("v06").per_minute(600))
    web.document_bearer_key(app)  # again, since new routes make FastAPI forget it
    app.add_middleware(Front, is_local=False)


def create_app(queue: FolderQueue, token: str, ticket: str) -> FastAPI:
    v06, app = stage("v06"), FastAPI(openapi_url=None)
    app.state.queue = queue
    for routes in (v06.routes, desk.routes, setup):
        app.include_router(routes, dependencies=[Depends(as_owner)])
    web.explain_errors(app)
    app.add_middleware(v06.Gate, keys=[token])
    app.add_middleware(Front, is_local=True, tickets={ticket: f"/?token={token}"})
    return app


async def serve(build: Build, settings: Settings, host: str, port: int | None, opens: bool) -> None:
    if settings.database_url:
        raise UserError("This page is for one computer. Unset AGENT_DATABASE_URL, or use `serve`.")
    token, listener = secrets.token_hex(24), None
    # Other accounts can read a browser's command line, so it is given a path that works only once.
    ticket = f"/{secrets.token_hex(24)}"
    env = {"AGENT_LOG_LEVEL": "WARNING", **settings.env}
    env["AGENT_WEB_TOKEN"] = token  # so that the logs hide it
    logs.start(settings := replace(settings, env=env))
    if port is None:
        with suppress(UserError):
            listener = web.listen(host, PORT)
    with listener or web.listen(host, port or 0) as listener:
        async with FolderQueue(build, settings) as queue:
            logs.start(queue.settings)  # again, with the saved key to hide
            root = f"http://{host}:{listener.getsockname()[1]}"
            print(f"{root}/?token={token}", flush=True)
            keyboard.say("That address opens the page. Keep this window open; Ctrl-C stops it.")
            if opens:  # in a thread, since some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[root + ticket], daemon=True).start()
            await web.run(create_app(queue, token, ticket), listener)
