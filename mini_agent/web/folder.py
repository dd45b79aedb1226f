"""The queue of `mini-agent web`: its users are a folder, and the demo in each language."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from mini_agent.demo import scenario
from mini_agent.errors import UserError
from mini_agent.model.client import endpoint_of
from mini_agent.model.providers import PROVIDERS
from mini_agent.person import keyboard
from mini_agent.protocols import Build, Workspace
from mini_agent.sandbox import Sandbox
from mini_agent.serving.queue import TaskQueue, job_in
from mini_agent.serving.runner import PlainRunner
from mini_agent.serving.store import Task
from mini_agent.settings import Settings
from mini_agent.workspace import disk
from mini_agent.workspace.claims import Claims
from v02_structured import Agent

OWNER = "owner"  # any other user is a language, and has the demo in it
SAVED = "secrets.json"  # a name that no sandbox imports, wherever AGENT_HOME is
FORMAT = 1
INSTRUCTIONS = """\
The user is on a web page, and has no terminal. Your files reach their folder only once they accept.
They run a saved job from the page's "Saved jobs" form, so tell them that, and no command. It has a
box for each args["name"] that the job spells out. Take each input file so: its name may change."""


class Choice(BaseModel):
    """A model, as the page was told of it."""

    provider: str
    model: str
    key: str = ""
    base_url: str = ""
    version: int = FORMAT

    def applied(self, settings: Settings) -> Settings:
        if self.version > FORMAT:
            raise UserError(f"{SAVED} was written by a newer mini-agent. Upgrade to open it.")
        if self.provider not in PROVIDERS.keys() - {"local"}:
            raise UserError("Choose a provider from the list.")
        env = {**settings.env, PROVIDERS[self.provider].key_variable: self.key.strip()}
        model = f"{self.provider}:{self.model.strip()}"
        return replace(settings, model=model, base_url=self.base_url.strip(), env=env)

    def save(self, settings: Settings) -> None:
        (file := settings.home / SAVED).touch()
        file.chmod(0o600)  # which its replacement inherits before it holds a byte
        disk.replace(settings.home, SAVED, self.model_dump_json().encode())


def has_model(settings: Settings) -> bool:
    """Only a missing key is left for the page to put right."""
    try:
        return bool(endpoint_of(settings))
    except UserError:
        if settings.model.startswith(("script:", "local")):
            raise
        return False


class FolderQueue(TaskQueue):
    def __init__(self, build: Build, settings: Settings) -> None:
        sandbox = Sandbox(settings)  # which settles what workspace the folder has
        with closing(sandbox.store):
            keyboard.say("\n".join([f"Reading {settings.workdir}", *sandbox.pull()]))
        self.is_fixed = self.has_model = has_model(settings)  # by flags or variables, which win
        if not self.is_fixed:
            with suppress(FileNotFoundError, ValueError):  # then the page asks
                saved = Choice.model_validate_json((settings.home / SAVED).read_bytes())
                settings, self.has_model = saved.applied(settings), True
        self.openers: set[str] = set()  # the tasks that begin a conversation
        self.claims: dict[str, Claims] = {}  # by task
        super().__init__(build, settings, f"web-{settings.workspace_id}", PlainRunner)

    def demo(self, language: str) -> scenario.Play:
        return scenario.prepare("v04", language, str(self.settings.home / "web-demo" / language))

    def settings_for(self, user: str) -> Settings:
        if user in ("", OWNER):  # "you" needs no key, and a saved job never asks it
            return self.settings if self.has_model else replace(self.settings, model="you")
        play, plain = self.demo(user), Settings(home=self.settings.home, env={}, lang=user)
        return replace(plain, workdir=play.folder, model=f"script:{play.script}")

    def submit(self, user: str, prompt: str) -> Task:
        is_first = not self.store.conversation(user, 1)
        task = super().submit(user, prompt)
        if is_first:
            self.openers.add(task.id)
        return task

    def resume_agent(self, task: Task) -> Agent:
        if task.user == OWNER and not (self.has_model or job_in(task.prompt)):
            raise UserError("No model is set. Connect one in the page's settings.")
        agent = super().resume_agent(task)
        agent.model.logs_warnings = True  # they are about servers and schemas
        agent.instructions.append(INSTRUCTIONS)
        self.claims[task.id] = agent.workspace.claims
        if task.id in self.openers:  # what is stored is the terminal's, which the page cannot show
            agent.messages.clear()
        return agent

    def end(self, task_id: str, stop: dict[str, Any]) -> None:
        if claims := self.claims.pop(task_id, None):
            claims.end()  # or its files would count as still being written
        super().end(task_id, stop)

    def sandbox_of(self, user: str) -> Workspace:
        return Sandbox(self.settings_for(user))  # to build an agent is to look through the folder
