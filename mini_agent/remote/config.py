"""The usual {"mcpServers": {...}} file, with keys of ours for approval and time limits."""

import functools
import importlib.util
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, model_validator

import v02_structured as v02
from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.text import decode

MIN_SECRET = 8  # hiding a value such as "1" would garble every result
# In a URL or a command line: user:THIS@host, ?name=THIS, and --some-token THIS.
INLINE_SECRET = re.compile(
    r"(?::(?=[^/@\s]+@)|[?&][\w-]+=|(?:key|token|secret|password)[= ])([^@&\s]+)", re.IGNORECASE
)
SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS|PWD|AUTH|CRED|COOKIE|SESSION|WEBHOOK", re.IGNORECASE
)
RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.:-]{16,}")
VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")  # as other clients write it


def _is_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name) or RANDOM.fullmatch(value))


class Server(BaseModel):
    """Other programs keep keys of their own in this file, so unknown ones are ignored."""

    name: str = ""
    type: str | None = None  # only "sse" matters: otherwise `command` or `url` says which
    command: str = ""
    args: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str = Field("", pattern=r"^https?://\S+$", repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    disabled: bool = False
    safe: list[str] = []  # tools that run without approval
    seconds: float = Field(60, gt=0, allow_inf_nan=False)  # for one call
    start_seconds: float = Field(20, gt=0, allow_inf_nan=False)
    problem: str = ""  # why it cannot be started
    inserted: list[str] = Field([], repr=False)  # secrets that came in through ${NAME}

    @model_validator(mode="after")
    def has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        return self

    def hide(self, text: str) -> str:
        """Take out whatever in this entry could be a secret: servers echo them in errors."""
        found = [self.url, *self.headers.values(), *self.inserted]
        found += [value for name, value in self.env.items() if _is_secret(name, value)]
        found += [value.rpartition(" ")[2] for value in self.headers.values()]  # after "Bearer"
        found += INLINE_SECRET.findall(" ".join([self.url, *self.args, *self.env.values()]))
        for secret in sorted({*found, *map(unquote, found)}, key=len, reverse=True):
            if len(secret) >= MIN_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


class Config(BaseModel):
    servers: dict[str, Server] = Field(alias="mcpServers")
    model_config = ConfigDict(validate_by_name=True)  # VS Code calls it "servers"


def of(settings: Settings) -> list[Server]:
    if not settings.mcp:
        return []
    if not importlib.util.find_spec("mcp"):
        raise UserError('--mcp needs the MCP SDK. Run: pip install ".[mcp]"')
    known = {"workspaceFolder": str(settings.workdir), "userHome": str(Path.home())}
    return read(Path(settings.mcp).expanduser().resolve(), known | dict(settings.env))


@functools.cache  # once, so that a file that is being edited cannot break a task
def _text(path: Path) -> str:
    return decode(path.read_bytes()).text


def read(path: Path, env: Mapping[str, str] | None = None) -> list[Server]:
    try:
        content = json.loads(_text(path), object_hook=lambda entry: _expanded(entry, env or {}))
        servers = Config.model_validate(content).servers
    except OSError as error:
        raise UserError(f"Cannot read the MCP file {path}: {error.strerror}.") from error
    except ValueError as error:  # not chained: Pydantic's own message quotes the file
        raise UserError(f"Fix the MCP file {path}: {v02.problems(error)}.") from None
    for name, server in servers.items():
        server.name = name
    return [server for server in servers.values() if not server.disabled]


def _expanded(entry: dict[str, Any], env: Mapping[str, str]) -> dict[str, Any]:
    """A server's entry with each ${NAME} filled in. One that is not set costs only that server."""
    if not isinstance(entry.get("command", entry.get("url")), str):
        return entry
    inserted, unset = list[str](), list[str]()

    def value_of(found: re.Match[str]) -> str:
        if (value := env.get(found[1], found[2])) is None:
            unset.append(found[1])
        elif _is_secret(found[1], value):
            inserted.append(value)
        return json.dumps(value or "")[1:-1]

    entry = dict(json.loads(VARIABLE.sub(value_of, json.dumps(entry))))
    if unset:
        problem = f"set {', '.join(dict.fromkeys(unset))} in the environment or in .env"
        return {"command": "none", "disabled": entry.get("disabled", False), "problem": problem}
    return entry | {"inserted": inserted}
