"""The small types that the package and the further stages share."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, Self, TypeVar

from mini_agent.settings import Settings
from mini_agent.workspace.agentfs import AgentFS
from mini_agent.workspace.claims import Claims

if TYPE_CHECKING:  # importing a stage takes a second, which a worker cannot spare
    from v02_structured import Agent

Message = dict[str, Any]  # its "content" is text, or a list of parts: see `model.messages`
T = TypeVar("T")
Kind = Literal["file", "told", "reported", "typed", "edited", "copied", "extracted", "scripted"]


class Source(NamedTuple):
    """Where a tool's figures came from, for v09. A query needs none: v09 hears it run.

    Of the result's text. "file": it is from the files `names`, or only `text` is. "told": its
    author `names[0]` is not the agent. "reported": the same, from one who may be repeating it.

    Of the file `names[0]` that the tool wrote. "typed": `text` is what the model typed into it,
    and the rest is from queries. "edited": the same, of what the file has gained, perhaps
    over the original `names[1]`. "copied" and "extracted": it is from the other `names`; `text`
    lists the columns that are in doubt.

    "scripted": a script has read the files `names`, and has kept the record itself.
    """

    kind: Kind
    names: list[str]
    text: str = ""

    def checked(self, check: Callable[[str], str]) -> "Source":
        """With each path as the workspace spells it."""
        is_files = self.kind not in ("told", "reported")
        return self._replace(names=list(map(check, self.names))) if is_files else self


class ToolResult(str):
    """The text that a tool returns, with its `sources` (a path means that file) and any
    `pictures` (data: URLs). A tool with neither returns a plain string."""

    sources: list[Source] | None  # None: the tool does not say
    pictures: list[str]

    def __new__(
        cls, text: str, sources: Iterable[Source | str] | None = None, pictures: Iterable[str] = ()
    ) -> Self:
        result = super().__new__(cls, text)
        given = list(sources or ())
        paths = [each for each in given if isinstance(each, str)]
        named = [Source("file", paths)] if paths else []
        named += [each for each in given if not isinstance(each, str)]
        result.sources, result.pictures = None if sources is None else named, list(pictures)
        return result


class Attachment(str):
    """A command's reply that is a whole file, which each shell hands over in its own way."""

    name: str

    def __new__(cls, text: str, name: str) -> Self:
        reply = super().__new__(cls, text)
        reply.name = name
        return reply


class Progress(str):
    """A notice that only the latest of its kind is worth keeping, so a chat need not buzz."""


class Irreversible:
    """A base for a tool that acts outside the workspace, so that v12 cannot take it back."""


async def _directly(tool: Any, send: Callable[[], Awaitable[str]]) -> str:
    return await send()


# How a script makes an Irreversible call. v12 puts one here that does not repeat it.
at_most_once = ContextVar("at_most_once", default=_directly)


class Wrappable:
    """Has one call that others may wrap: a workspace's write, or a model's request."""

    _wrappers: tuple[Callable[..., Any], ...] = ()

    def wrap(self, wrapper: Callable[..., Any]) -> ExitStack:
        """Put `wrapper(call, *arguments)` around it: for good, or for one `with` block."""

        def unwrap() -> None:
            self._wrappers = tuple(each for each in self._wrappers if each is not wrapper)

        self._wrappers += (wrapper,)
        ending = ExitStack()
        ending.callback(unwrap)
        return ending

    def _wrapped(self, call: Callable[..., T]) -> Callable[..., T]:
        for wrapper in self._wrappers:
            call = partial(wrapper, call)
        return call


Write = Callable[[str, bytes], object]  # what a workspace's wrapper is given to call


class Workspace(Protocol):
    """An agent's files from v03 on: `mini_agent.sandbox.Sandbox`, or a part of one."""

    store: AgentFS
    claims: Claims
    folder: Path
    user: str
    skipped: dict[str, str]

    def check(self, path: str) -> str: ...
    def sizes(self) -> dict[str, int]: ...
    def read(self, path: str) -> bytes: ...
    def suggest(self, path: str) -> str: ...
    def write(self, path: str, data: bytes) -> None: ...
    def wrap(self, wrapper: Callable[[Write, str, bytes], None]) -> ExitStack: ...
    def versions(self) -> dict[str, Any]: ...
    def original(self, path: str) -> bytes | None: ...
    def accept(self, offered: dict[str, int]) -> dict[str, str]: ...
    def discard(self, declined: dict[str, int]) -> bool: ...
    def scan(self) -> dict[str, str]: ...
    def pull(self) -> list[str]: ...
    def sync(self, only: list[str] | None = None) -> dict[str, str]: ...


class Endpoint(NamedTuple):
    model: str
    url: str
    key: str
    provider: str = "openai"


class Unfinished(NamedTuple):
    """In `agent.state`: the task that the last process left, if it died."""

    prompt: str


class Reconnect(NamedTuple):
    """In `agent.state`: how a wrapper gets back, after a crash, what could not be saved."""

    call: Callable[[Any], Awaitable[None]]  # it is given the agent


Build = Callable[[Settings], "Agent"]  # a stage's `build`
