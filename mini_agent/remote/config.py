"""The usual {"mcpServers": {...}} file, with keys of ours for approval and time limits."""

import functools
import importlib.util
import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote

from pydantic import BaseModel, Field, model_validator

from mini_agent.errors import UserError
from mini_agent.model import schema
from mini_agent.settings import Settings
from mini_agent.text import decode

MIN_SECRET = 8  # hiding a value such as "1" would garble every result
# In a URL or a command line: user:THIS@host, ?name=THIS, and --some-token THIS.
INLINE_SECRET = re.compile(
    r"(?::(?=[^/@\s]+@)|[?&][\w-]+=|(?:key|token|secret|password)[= ])([^@&\s]+)", re.IGNORECASE
)


class Server(BaseModel):
    """Other programs keep keys of their own in this file, so unknown ones are ignored."""

    name: str = ""
    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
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

    @model_validator(mode="after")
    def has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        return self

    def hide(self, text: str) -> str:
        """Take out whatever in this entry could be a secret: servers echo them in errors."""
        found = [self.url, *self.env.values(), *self.headers.values()]
        found += [value.rpartition(" ")[2] for value in self.headers.values()]  # after "Bearer"
        found += INLINE_SECRET.findall(" ".join([self.url, *self.args, *self.env.values()]))
        for secret in sorted({*found, *map(unquote, found)}, key=len, reverse=True):
            if len(secret) >= MIN_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


class Config(BaseModel):
    servers: dict[str, Server] = Field(alias="mcpServers")


def of(settings: Settings) -> list[Server]:
    if not settings.mcp:
        return []
    if not importlib.util.find_spec("mcp"):
        raise UserError('--mcp needs the MCP SDK. Run: pip install ".[mcp]"')
    return read(Path(settings.mcp).expanduser().resolve())


@functools.cache  # once, so that a file that is being edited cannot break a task
def read(path: Path) -> list[Server]:
    try:
        servers = Config.model_validate_json(decode(path.read_bytes()).text).servers
    except OSError as error:
        raise UserError(f"Cannot read the MCP file {path}: {error.strerror}.") from error
    except ValueError as error:  # not chained: Pydantic's own message quotes the file
        raise UserError(f"Fix the MCP file {path}: {schema.problems(error)}.") from None
    for name, server in servers.items():
        server.name = name
    return [server for server in servers.values() if not server.disabled]
