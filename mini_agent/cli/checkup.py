"""`mini-agent doctor`: try each setting and service once, and say what to fix."""

import asyncio
import importlib.util
import json
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from rich.cells import set_cell_size

import v02_structured as v02
from mini_agent.documents import cloud
from mini_agent.errors import DatabaseDown, UserError
from mini_agent.model import split_schema
from mini_agent.model.providers import UNENFORCED, ProviderError
from mini_agent.person.language import voice
from mini_agent.protocols import Build
from mini_agent.settings import Settings
from mini_agent.terminal.running import announce
from mini_agent.text import printable
from mini_agent.workspace import database
from v02_structured import Agent

SECONDS = 20  # for any service but the model
EXTRAS = {
    "mcp": "mcp",
    "ocr": "rapidocr",
    "local": "xllamacpp",
    "durable": "dbos",
}
RUNGS = {
    "json_schema": "a strict schema",
    "choose_then_fill": "a strict schema for each tool, in two calls a step",
    "json_object": "JSON mode",
    "prompt": "the prompt alone",
}


async def first_format(agent: Agent) -> split_schema.Format:
    """What a task's first request asks for, after every wrapper. That request is not sent."""
    seen = []

    async def watch(messages: list[Any], response_format: split_schema.Format) -> NoReturn:
        seen.append(response_format)
        raise ProviderError("", "")  # it ends the step

    agent.model.complete = watch
    stop: Any = await agent.step(v02.Input("Say that you are ready."))
    del agent.model.complete
    if not seen:
        raise UserError(stop.answer)
    return seen[0]


class Doctor:
    """Each check returns what it found, or None if that part is not in use."""

    def __init__(self, build: Build, settings: Settings) -> None:
        self.build, self.settings = build, settings

    async def home(self) -> str:
        try:
            self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.settings.home).close()
        except OSError as error:
            raise UserError(f"{error}. Set AGENT_HOME to a folder that you can write.") from error
        return f"state is kept in {self.settings.home}"

    async def model(self) -> str:
        if self.settings.model == "you":
            return "you will play it"
        with tempfile.TemporaryDirectory() as home:
            env = self.settings.without_postgres()
            agent = self.build(replace(self.settings, home=Path(home), user="doctor", env=env))
            with closing(agent.workspace.store):
                return await self._probe(agent)

    async def _probe(self, agent: Agent) -> str:
        """The prompt asks for JSON that the agent's real schema forbids. A 200 proves nothing."""
        prompt = 'Reply with this JSON and nothing else: {"word": "ready"}'
        messages, model = [{"role": "user", "content": prompt}], agent.model
        wanted = await first_format(agent)
        said = v02.bare_json((await model.complete(messages, wanted)).message["content"])
        if not said.startswith("{"):
            raise UserError(f"It did not reply in JSON ({said[:60]!r}). Try another --model.")
        how = RUNGS[rung := model.ladder[0]]
        if rung not in UNENFORCED and '"action"' not in said:
            how = "the prompt alone, as it ignores the schema"
        elif rung == "choose_then_fill":  # then each tool's schema stands or falls by itself
            for name, own in split_schema.tools_in(wanted).items():
                await model.descend(name, messages, split_schema.strict("action", own))
            if model.own_ladders:
                how += f"; only asked for: {', '.join(model.own_ladders)}"
        size = len(json.dumps(wanted, separators=(",", ":")))
        return f"{model.endpoint.model} answers, held to JSON by {how} (schema: {size:,} bytes)"

    async def llamacloud(self) -> str | None:
        if not self.settings.env.get(cloud.KEY):
            return None
        await asyncio.wait_for(cloud.check_key(self.settings), SECONDS)
        return "the key works; nothing was uploaded"

    async def telegram(self) -> str | None:
        if not self.settings.env.get("TELEGRAM_BOT_TOKEN"):
            return None
        from telegram.error import InvalidToken, TelegramError

        from mini_agent.serving import chat

        users = chat.allowed_users(self.settings)
        try:
            async with asyncio.timeout(SECONDS), chat.connect(self.settings) as bot:
                name = bot.username
        except InvalidToken:
            raise UserError(chat.BAD_TOKEN) from None
        except TelegramError as error:
            raise UserError(f"Cannot reach it ({error}). Check TELEGRAM_API_URL.") from None
        if not users:
            raise UserError(f"@{name} serves nobody. Set TELEGRAM_ALLOWED_USERS to your id.")
        return f"@{name} serves {len(users)} user(s)"

    async def http(self) -> str | None:
        if not self.settings.listed("AGENT_API_KEYS"):
            return None
        return f"{len(self.settings.api_keys())} key(s)"

    async def postgres(self) -> str | None:
        if not self.settings.database_url:
            return None
        db = database.open_database(self.settings.workspace)
        return f"version {db.execute('SHOW server_version')[0][0]} answers"

    async def extras(self) -> str:
        absent = [name for name, module in EXTRAS.items() if not importlib.util.find_spec(module)]
        present = ", ".join(name for name in EXTRAS if name not in absent) or "none"
        advice = f'; for the rest: pip install ".[{",".join(absent)}]"' if absent else ""
        return f"installed: {present}{advice}"

    async def examine(self) -> int:
        announce(self.settings)
        checks = [self.home, self.model, self.llamacloud, self.telegram, self.http]
        checks += [self.postgres, self.extras]
        verdicts = [await self._report(check) for check in checks]
        return int("FIX" in verdicts)

    async def _report(self, check: Callable[[], Awaitable[str | None]]) -> str:
        try:
            verdict, text = ("ok", found) if (found := await check()) else ("-", "not set up")
        except (UserError, DatabaseDown) as error:
            verdict, text = "FIX", str(error)
        except TimeoutError:
            verdict, text = "FIX", f"No answer in {SECONDS} seconds. Check the network and its URL."
        name = set_cell_size(voice(check.__name__, "doctor"), 11)
        text = voice(voice(self.settings.redact(text)), "answers")  # a provider's errors are there
        print(printable(f"{voice(verdict, 'doctor'):4}{name}{text}"), flush=True)
        return verdict
