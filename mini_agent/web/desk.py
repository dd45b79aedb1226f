"""The routes that the page needs beside v06's, which take its files, tasks and answers."""

import json
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel

from mini_agent.checking import page
from mini_agent.errors import UserError
from mini_agent.processes import owner
from mini_agent.protocols import Workspace
from mini_agent.scripting import jobs
from mini_agent.serving import conversation, web
from mini_agent.serving.queue import CALLS, TaskQueue
from mini_agent.serving.store import Task
from mini_agent.terminal.sync_prompt import declined
from mini_agent.text import decode
from mini_agent.web import review, views
from mini_agent.workspace import rules

MAX_TASKS = 100


class Json(Response):
    """In ASCII, since a model may write half of a character, which UTF-8 cannot hold."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Visit:
    def __init__(self, request: Request) -> None:
        self.queue: TaskQueue = request.app.state.queue
        self.user, self.say = request.state.user, web.voice_of(request)
        self.settings = self.queue.settings_for(self.user)

    def task(self, task_id: str) -> Task:
        if not (task := self.queue.store.find(task_id)) or task.user != self.user:
            raise HTTPException(404, "There is no such task.")
        return task

    async def read(self, path: str) -> bytes:
        owner.set(f"page {self.user}")  # so that one worker draws all of their pages
        return await self.queue.with_files(self.user, lambda files: files.read(path))

    def tell_of(self, files: Workspace, gone: list[str]) -> None:
        if gone:
            conversation.save(files, [*conversation.load(files), declined(gone)], self.settings)

    def failures(self, failed: dict[str, str]) -> list[str]:
        return [self.say(f"Not written: {path}: {why}.") for path, why in failed.items()]


class Decision(BaseModel):
    accept: dict[str, int]  # each file with the version that the user saw
    discard: dict[str, int]


Who = Annotated[Visit, Depends()]
After = Annotated[int, Query(ge=0, lt=2**31)]
routes = APIRouter(prefix="/desk", include_in_schema=False)


@routes.get("")
async def desk(who: Who) -> Json:
    """The page asks for this again and again, so it opens no sandbox."""
    settings, store = who.settings, who.queue.store
    model = "script" if settings.model.startswith("script:") else settings.model
    tasks = [task.id for task in store.conversation(who.user, MAX_TASKS)][::-1]
    about = {"folder": "" if settings.user else str(settings.workdir), "language": settings.lang}
    return Json(about | {"model": model, "tasks": tasks, "uploads": store.uploads(who.user)})


@routes.delete("", status_code=204)
async def put_away(who: Who) -> None:
    await who.queue.forget(who.user)
    who.queue.store.put_away(who.user)


@routes.get("/tasks/{task_id}")
async def progress(who: Who, task_id: str, after: After = 0) -> Json:
    task, store = who.task(task_id), who.queue.store
    events, question = store.events(task.id, after), who.queue.question(task.id)
    steps = [step for event in events.values() if (step := views.step(event, who.say))]
    found: dict[str, Any] = {"prompt": task.prompt, "state": task.state, "steps": steps}
    found |= {"last": max(events, default=after), "plan": store.plan(task.id)}
    if question:
        found["options"] = [[each, who.say(each, "options")] for each in question.options]
    if task.stop:
        reason, answer = task.stop["reason"], task.stop["answer"]
        said = answer if reason == "done" else who.say(who.say(answer, "answers"))
        found["answer"] = views.prose(said)
        found["reason"] = reason
        found["has_sources"] = any(not each["file"] for each in task.stop.get("checks", []))
    return Json(found)


@routes.get("/tasks/{task_id}/calls")
async def calls(who: Who, task_id: str, after: After = 0) -> Json:
    return Json(list(who.queue.store.events(who.task(task_id).id + CALLS, after).values()))


@routes.get("/tasks/{task_id}/sources")
async def sources_of_answer(who: Who, task_id: str) -> Json:
    task = who.task(task_id)
    checks = await who.queue.with_files(who.user, lambda f: review.checks_of_answer(f, task))
    return Json({"tree": checks and views.tree(page.body(checks, who.say))})


@routes.get("/files")
async def holdings(who: Who) -> Json:
    is_idle = not who.queue.store.open_tasks(who.user)

    def look(files: Workspace) -> Json:
        notices = files.pull() if is_idle and not files.user else []
        waiting, origins, saved = review.waiting(files, who.say), files.store.origins(), []
        paths = list(rules.offered(files.sizes()))
        for path in (path for path in paths if path.startswith("jobs/") and path.endswith(".py")):
            with suppress(UserError):  # it is not text
                saved.append({"path": path} | jobs.form(decode(files.read(path)).text, paths))
        uploads = [path for path, origin in origins.items() if origin.is_upload]
        found = {"paths": paths, "uploads": uploads, "waiting": waiting, "jobs": saved}
        past = {"decisions": review.decisions(files), "notices": list(map(who.say, notices))}
        return Json(found | past)

    return await who.queue.with_files(who.user, look)


@routes.delete("/files", status_code=204)
async def remove_upload(who: Who, path: str) -> None:
    if path not in who.queue.store.uploads(who.user):  # a task may be using it
        who.queue.require_idle(who.user)
    who.queue.store.drop_upload(who.user, path)
    await who.queue.with_files(who.user, lambda files: review.remove_upload(files, path))


@routes.get("/preview")
async def preview(who: Who, path: str, page: Annotated[int, Query(ge=1)] = 1) -> Json:
    return Json(await views.preview(path, await who.read(path), page, who.say))


@routes.get("/changes")
async def changes(who: Who, path: str) -> Json:
    after = await who.read(path)
    before = await who.queue.with_files(who.user, lambda f: f.original(f.check(path)))
    return Json({"tree": before is not None and await views.changes(path, before, after, who.say)})


@routes.get("/sources")
async def sources(who: Who, path: str) -> Json:
    checks = await who.queue.with_files(who.user, lambda f: review.checks_of(f, [path])[path])
    return Json({"tree": checks and views.tree(page.body(checks, who.say))})


@routes.post("/decisions")
async def decide(who: Who, decision: Decision) -> Json:
    who.queue.require_idle(who.user)

    def apply(files: Workspace) -> dict[str, str]:
        failed = review.decide(files, decision.accept, decision.discard)
        who.tell_of(files, list(decision.discard))
        return failed

    return Json({"failed": who.failures(await who.queue.with_files(who.user, apply))})


@routes.post("/decisions/{task}/undo")
async def undo(who: Who, task: int) -> Json:
    if "undo" not in who.queue.commands:
        raise UserError("This agent has no undo. Serve v08 or later.")
    who.queue.require_idle(who.user)
    if new := await who.queue.with_files(who.user, lambda files: review.only_new(files, task)):
        return Json({"failed": [], "stayed": new})
    await who.queue.command(who.user, "undo", str(task))

    def apply(files: Workspace) -> Json:
        paths, failed = review.put_back(files, task)
        who.tell_of(files, paths)
        # A new file has left the sandbox, but we never delete from a folder.
        stayed = [path for path in paths if not (files.user or files.store.version(path))]
        return Json({"failed": who.failures(failed), "stayed": stayed})

    return await who.queue.with_files(who.user, apply)
