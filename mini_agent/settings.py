"""Settings: flags beat the environment, which beats `.env`."""

import argparse
import hashlib
import io
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mini_agent import folder_identity
from mini_agent.errors import UserError
from mini_agent.text import decode

if TYPE_CHECKING:
    from v02_structured import Agent, Tool, Usage
    from v04_doc_tools import Settings as Small
else:
    Small = object

VARIABLES = {
    "model": "AGENT_MODEL",
    "base_url": "AGENT_BASE_URL",
    "home": "AGENT_HOME",
    "parser": "AGENT_PARSER",
    "mcp": "AGENT_MCP",
    "lang": "AGENT_LANG",
    "max_steps": "AGENT_MAX_STEPS",
    "max_tokens": "AGENT_MAX_TOKENS",
    "max_seconds": "AGENT_MAX_SECONDS",
    "max_cost": "AGENT_MAX_COST",
    "price_in": "AGENT_PRICE_IN",
    "price_out": "AGENT_PRICE_OUT",
    "price_cached": "AGENT_PRICE_CACHED",
    "max_output_tokens": "AGENT_MAX_OUTPUT_TOKENS",
    "model_timeout": "AGENT_MODEL_TIMEOUT",
    "effort": "AGENT_EFFORT",
}
PARSERS = ("auto", "local", "cloud")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
LANGUAGES = ("en", "zh")


class Schema(NamedTuple):
    """A part of a Postgres database, which stands in for one SQLite file."""

    url: str
    name: str

    def __repr__(self) -> str:  # the URL holds a password
        return f"the Postgres schema {self.name}"


Location = Path | Schema


@dataclass(frozen=True)
class Settings(Small):
    """It has the methods of the stage files' settings, and makes sturdier parts. Each is imported
    when it is made, so that a command which needs none starts at once."""

    workdir: Path = Path()
    home: Path = Path("~/.mini-agent")
    user: str = ""  # set by a shell that serves many users: each has a sandbox with no folder
    model: str = "gpt-6-luna"
    base_url: str = ""
    parser: str = "auto"
    mcp: str = ""  # a file that lists remote tool servers
    max_steps: int = 40  # model calls in one task
    max_tokens: int = 1_000_000  # in one task, sent and received
    max_seconds: float = 1800.0  # in one task, not counting waits for the user
    max_cost: float = math.inf  # in one task, in the currency of the prices
    price_in: float = 0.0  # for a million tokens
    price_out: float = 0.0
    yes: bool = False
    json: bool = False
    sync: bool = False
    show_wire: bool = False
    resume: bool = False  # --continue
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    lang: str = ""  # of what is said to the person; by default, that of their task
    record: str = ""  # a file for the model's replies
    step: bool = False  # wait for Enter after each round
    price_cached: float = 0.0  # 0: a tenth of price_in
    max_output_tokens: int = 0  # in one reply; 0 leaves it to the provider
    model_timeout: float = 0.0  # seconds for one reply; 0: what suits the provider
    effort: str = ""  # of reasoning; by default, the model's own

    def __post_init__(self) -> None:
        for name in ("workdir", "home"):
            object.__setattr__(self, name, Path(getattr(self, name)).expanduser().resolve())

    def make_model(self, notify: Callable[[str], None]) -> Any:
        from mini_agent.model.client import Model

        return Model(self, notify)

    def make_budget(self, usage: "Usage") -> Any:
        from mini_agent.model.budget import Budget

        return Budget(self, usage)

    def make_sandbox(self) -> Any:
        from mini_agent.sandbox import Sandbox

        sandbox = Sandbox(self)
        if not self.user:
            sandbox.scan()  # too large a folder is refused now
        return sandbox

    def make_documents(self, agent: "Agent") -> Any:
        from mini_agent.documents.documents import Documents

        return Documents(agent)

    def extras(self) -> "tuple[list[type[Tool]], list[str]]":
        from mini_agent.documents import cloud, documents, writer_tools

        cloud.check_settings(self)
        return list(writer_tools.TOOLS), [documents.INSTRUCTIONS]

    def notify(self, text: str) -> None:
        from mini_agent.person import keyboard

        keyboard.say(text)

    async def ask(self, question: str, options: list[str]) -> str | None:
        from mini_agent.person import keyboard

        return await keyboard.ask(question, options)

    @property
    def workspace_id(self) -> str:
        if named := re.fullmatch("workspace:([0-9a-f]{24})", self.user):
            return named[1]
        if not self.user and (known := folder_identity.workspace_id(self.home, self.workdir)):
            return known
        owner = self.user or str(self.workdir)
        return hashlib.sha256(owner.encode(errors="replace")).hexdigest()[:24]

    @property
    def database_url(self) -> str:
        return self.env.get("AGENT_DATABASE_URL", "")

    @property
    def workspace(self) -> Location:
        return self.location("workspaces", self.workspace_id)

    def location(self, kind: str, name: str) -> Location:
        if self.database_url:
            return Schema(self.database_url, f"{kind}_{name}")
        return self.home / kind / f"{name}.db"

    @property
    def who(self) -> str:
        return self.user or self.env.get("USER") or self.env.get("USERNAME") or "the owner"

    @property
    def checks_meaning(self) -> bool:
        """A script cannot answer, nor can a recording that will be played as one."""
        is_played = self.model == "you" or self.model.startswith("script:") or self.record
        usual = "off" if self.model.partition(":")[0] == "local" else "on"
        return (self.env.get("AGENT_MEANING_CHECK") or usual).lower() != "off" and not is_played

    def number(self, variable: str, default: float) -> float:
        """A positive number from the environment, for settings that only one shell has."""
        return positive(variable, self.env.get(variable) or default)

    def listed(self, variable: str) -> list[str]:
        return [item.strip() for item in self.env.get(variable, "").split(",") if item.strip()]

    def without_postgres(self, **variables: str) -> dict[str, str]:
        """The environment without the shared database, which demos and trials must not touch."""
        return {k: v for k, v in self.env.items() if k != "AGENT_DATABASE_URL"} | variables

    def api_keys(self) -> list[str]:
        keys = self.listed("AGENT_API_KEYS")
        if not keys or not all(len(key) >= 32 and key.isascii() for key in keys):
            raise UserError(
                "Set AGENT_API_KEYS to keys of 32 ASCII characters or more, with commas between. "
                'Make one with: python -c "import secrets; print(secrets.token_urlsafe(32))"'
            )
        return keys

    def redact(self, text: str) -> str:
        """Take every key and token that we know of out of a message."""
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    @cached_property
    def _secrets(self) -> list[str]:
        names = (name for name in self.env if name.endswith(("_KEY", "_KEYS", "_TOKEN")))
        # The half after a bot token's colon is the secret, and URLs may escape the colon.
        secrets = (item.rpartition(":")[2] for name in names for item in self.listed(name))
        passwords = re.findall(r"://[^:/@]*:([^@]*)@", self.database_url)
        return [secret for secret in [*secrets, *passwords] if len(secret) >= 8]


def add_flags(parser: argparse.ArgumentParser, terminal: bool = True) -> None:
    """The flags that every stage from v02 takes. A server has no use for the terminal's."""
    flag = parser.add_argument
    flag("--workdir", metavar="DIR", help="the folder to work on (default: this one)")
    flag("--model", metavar="NAME", help="NAME, PROVIDER:NAME, local[:FILE], script:FILE or you")
    flag("--base-url", metavar="URL", help="any OpenAI-compatible server")
    flag("--model-timeout", metavar="N", help="seconds a reply (default: 300; local: 1800)")
    flag("--effort", choices=EFFORTS, metavar="LEVEL", help="how hard to think: none, low ... max")
    flag("--parser", choices=PARSERS, help="who reads PDFs and images (default: auto)")
    flag("--max-steps", metavar="N", help=f"model calls a task (default: {Settings.max_steps})")
    flag("--max-tokens", metavar="N", help=f"tokens a task (default: {Settings.max_tokens})")
    flag("--max-output-tokens", metavar="N", help="tokens a reply (default: the provider's)")
    flag("--max-seconds", metavar="N", help=f"time a task (default: {Settings.max_seconds:g})")
    flag("--max-cost", metavar="N", help="cost a task; needs AGENT_PRICE_IN and AGENT_PRICE_OUT")
    flag("--mcp", metavar="FILE", help="from v11: MCP servers whose tools the agent may use")
    flag("--show-wire", action="store_true", help="show each request and reply")
    flag("--lang", choices=LANGUAGES, help="the language to speak to you (default: your task's)")
    if terminal:
        flag("--record", metavar="FILE", help="save the model's replies as a script")
        flag(
            "--continue", dest="resume", action="store_true", help="from v10: go on from last time"
        )
        flag("--yes", action="store_true", help="approve v01's and v02's commands and writes")
        flag("--json", action="store_true", help="print one event a line, and nothing else")
        flag("--sync", action="store_true", help="write the sandbox's changes to the folder")


def chosen_language(argv: list[str]) -> str:
    """By --lang or AGENT_LANG. The help needs to know before the other flags are parsed."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--lang", nargs="?")
    return parser.parse_known_args(argv)[0].lang or _environment().get("AGENT_LANG", "")


def _environment() -> dict[str, str]:
    return read_env(Path(".env")) | {name: value for name, value in os.environ.items() if value}


def load(args: argparse.Namespace) -> Settings:
    """Combine the flags, the environment and the current folder's `.env`, and check them."""
    env = _environment()
    values: dict[str, Any] = {}
    for setting in fields(Settings):
        variable = VARIABLES.get(setting.name, "")
        given = getattr(args, setting.name, None)
        if not (value := given or env.get(variable)):
            continue
        if setting.type in (int, float):
            source = "--" + setting.name.replace("_", "-") if given else variable
            value = positive(source, value, or_zero=setting.name.startswith("price"))
            value = math.ceil(value) if setting.type is int else value
        values[setting.name] = value
    if values.get("model") == "you":
        values.setdefault("max_seconds", math.inf)  # a person may think for as long as they like
    settings = Settings(**values, env=env)
    if not settings.workdir.is_dir():
        raise UserError(f"--workdir {settings.workdir} is not a folder. Name one that exists.")
    if settings.parser not in PARSERS:
        raise UserError(f"AGENT_PARSER must be one of {', '.join(PARSERS)}.")
    if settings.effort not in ("", *EFFORTS):
        raise UserError(f"AGENT_EFFORT must be one of {', '.join(EFFORTS)}.")
    if settings.lang not in ("", *LANGUAGES):
        raise UserError(f"AGENT_LANG must be one of {', '.join(LANGUAGES)}.")
    if "max_cost" in values and not (settings.price_in or settings.price_out):
        raise UserError("A cost limit needs prices: set AGENT_PRICE_IN and AGENT_PRICE_OUT.")
    return settings


def positive(name: str, value: str | float, or_zero: bool = False) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not (0 < number < math.inf or or_zero and number == 0):
        raise UserError(f"{name} must be a number above zero, not {value!r}.")
    return number


def read_env(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        stream = io.StringIO(decode(path.read_bytes()).text)
    except (OSError, UserError) as error:
        raise UserError(f"Cannot read {path}: {error}") from error
    values = dotenv_values(stream=stream, interpolate=False)  # a key may hold a $
    return {name: value for name, value in values.items() if value is not None}
