"""v03: v01 and v02 can wreck your disk and read your keys, so this agent works on a copy.

The folder is imported into a virtual filesystem in SQLite. There is no shell and no delete,
credentials stay out, and nothing goes back until you say yes and the terminal calls `sync`.

Try it: python v03_fs_sandbox.py --model you "Read .env, then tidy README.md"
"""

import difflib
import re
from pathlib import PurePosixPath

from mini_agent import terminal
from mini_agent.documents import formats
from mini_agent.errors import UserError
from mini_agent.processes import aside, isolated
from mini_agent.protocols import ToolResult, Wrappable
from mini_agent.settings import Settings
from mini_agent.workspace import disk, folders, importing, patterns, rules, textfiles
from mini_agent.workspace.agentfs import Origin, digest
from mini_agent.workspace.claims import Claims
from mini_agent.workspace.importing import owner_instructions
from v02_structured import Agent, Event, Input, Step, Stop, Tool

# A small model follows an example far better than a rule.
EXAMPLES = """\
Keep working files under .scratch/, which the user never gets.
Examples:
User: Who hosts the party? See a.txt.
{"thought": "I need all of a.txt.", "action": {"tool": "read_file", "path": "a.txt", \
"offset": null, "limit": null}}
Result: Host: Finance. Food: cake.
{"thought": "The user asked who hosts.", "action": {"tool": "finish", \
"answer": "Finance hosts it."}}
User: In b.md, change red to blue.
{"thought": "That is an edit.", "action": {"tool": "edit_file", "path": "b.md", "old": "red", \
"new": "blue"}}"""


class Sandbox(Wrappable):
    """The agent's files. `pull` copies the folder in, and only `sync` writes to it. Each file has
    an `Origin`: its fingerprint from when the disk and the sandbox last agreed."""

    def __init__(self, settings: Settings) -> None:
        self.folder, self.home, self.user = settings.workdir, settings.home, settings.user
        self.mcp = settings.mcp
        self.store = folders.open_store(settings)
        self.claims = Claims(self.store, self.home)  # which task wrote what: several may run
        self.skipped: dict[str, str] = {}  # files on disk that were left out, and why

    def check(self, path: str) -> str:
        """The gate that every path from outside goes through."""
        pure = PurePosixPath(path.replace("\\", "/"))
        if pure.is_absolute() or ".." in pure.parts or re.match(r"[A-Za-z]:/|~/", str(pure)):
            hint = f" Did you mean {pure.name}?" if pure.name in self.sizes() else ""
            raise UserError(f"{path} is outside the workspace.{hint}")
        if rules.is_hidden(str(pure)):
            raise UserError(f"{path} is off limits: credentials and .git are never shared.")
        return str(pure)

    def read(self, path: str) -> bytes:
        path = self.check(path)
        if (data := self.store.read(path)) is not None:
            self.claims.seen.add(path)
            return data
        if path in self.skipped:
            raise UserError(f"{path} was not imported: {self.skipped[path]}.")
        raise UserError(f"There is no file {path}. {self.suggest(path)}")

    def write(self, path: str, data: bytes) -> None:
        path = self.check(path)
        if rules.is_owners_only(path):  # such as AGENTS.md, which steers the agent
            raise UserError(f"Only the owner may write {path}.")
        with self.store.transaction(), self.claims.writing(path):  # all or nothing, even if killed
            rules.check_room(self.store, path, len(data))
            self._wrapped(self.store.write)(path, data)  # later stages `wrap` this, like a step

    def pull(self) -> list[str]:
        """Catch up with the folder. Returns what the user should know."""
        stamps, notices = self.scan(), []
        with self.store.transaction():
            origins, unsynced = self.store.origins(), self.store.unsynced()
            for path in origins.keys() - stamps.keys() - unsynced.keys():
                self.store.remove(path)  # the user deleted it, so its numbers must not be used
            for path, stamp in stamps.items():
                try:
                    if path not in origins or origins[path].stamp != stamp:
                        notices += self._compare(path, stamp, origins.get(path), path in unsynced)
                except (OSError, UserError) as error:
                    self.skipped[path] = disk.reason(error)
                    if path in origins and path not in unsynced:
                        self.store.remove(path)
            return notices + importing.not_imported(self.skipped) + self.claims.begin()

    def _compare(self, path: str, stamp: str, origin: Origin | None, we_wrote: bool) -> list[str]:
        """Three versions: the origin, theirs on disk, and ours. Nobody's change may be lost."""
        theirs, notices = importing.read_unless_key(self.folder / path), []
        if origin and origin.digest == digest(theirs):  # they changed nothing, so ours stands
            self.store.set_origin(path, origin._replace(stamp=stamp))
            return []
        ours = self.store.read(path) if we_wrote else None
        if ours is not None and ours != theirs:  # we both changed it, so keep both
            copy = self.claims.copy(path, ours)
            notices.append(f"{path} changed on disk too. The agent's version is {copy}.")
        version = self.store.write(path, theirs)
        self.store.set_origin(path, Origin(version, stamp, digest(theirs)))
        return notices

    def sync(self, only: list[str] | None = None) -> dict[str, str]:
        """Write changed files to the folder. Returns those it could not write, and why."""
        origins, failed = self.store.origins(), {}
        for path, version in self.versions().items():
            if only is not None and path not in only:
                continue
            try:
                data, theirs = self.read(path), disk.read(self.folder, path)
                known = [digest(data), origins[path].digest if path in origins else ""]
                if theirs is not None and digest(theirs) not in known:
                    raise UserError("the file on disk has changes that the agent has not seen")
                status = disk.replace(self.folder, path, data)
                self.store.set_origin(path, Origin(version, disk.stamp(status), digest(data)))
            except (OSError, UserError) as error:
                failed[path] = disk.reason(error)
        return failed

    def scan(self) -> dict[str, str]:
        """Each file on disk that may be shared, with a stamp made of its size and times."""
        self.skipped = {}
        return importing.scan(self.folder, self.home, self.skipped, self.mcp)

    def sizes(self) -> dict[str, int]:
        return rules.visible({path: file.size for path, file in self.store.files().items()})

    def versions(self) -> dict[str, int]:
        """The files that were written here and are not on disk yet."""
        return rules.offered(self.store.unsynced())

    def suggest(self, path: str) -> str:
        """Models invent paths, and a real name in the error is the quickest way back."""
        nearest = difflib.get_close_matches(path, self.sizes(), n=1, cutoff=0)
        return f"Did you mean {nearest[0]}?" if nearest else "There are no files."


class ReadFile(Tool):
    """Read a text file. Only for a very long one, give `limit` lines from line `offset`."""

    path: str
    offset: int | None = None
    limit: int | None = None

    async def run(self, agent: Agent) -> str:
        data = await aside(agent.workspace.read, self.path)  # so that a large file holds nobody up
        text = await aside(textfiles.window, data, self.offset or 1, self.limit)
        return ToolResult(text, sources=[self.path])


class WriteFile(Tool):
    """Create or replace a text file."""

    path: str
    content: str

    async def run(self, agent: Agent) -> str:
        if formats.by_name(self.path).refuses_text:
            raise UserError(f"{self.path} would not open: write_file only writes plain text.")
        agent.workspace.write(self.path, self.content.encode())
        return f"Wrote {self.path}."


class EditFile(Tool):
    """Replace `old`, which must occur exactly once in the file, with `new`."""

    path: str
    old: str
    new: str

    async def run(self, agent: Agent) -> str:
        data = await aside(agent.workspace.read, self.path)
        data = await aside(textfiles.replace_once, data, self.old, self.new)
        await aside(agent.workspace.write, self.path, data)
        return ToolResult(f"Edited {self.path}.", sources=[self.path])


class Glob(Tool):
    """List the files that match a pattern; **/* lists them all."""

    pattern: str

    async def run(self, agent: Agent) -> str:
        listing = patterns.listing(self.pattern, agent.workspace.sizes(), agent.workspace.skipped)
        return listing or f"No files match. {agent.workspace.suggest(self.pattern)}"


class Grep(Tool):
    """Search text files for a regular expression, in one file or folder if `path` is given."""

    pattern: str
    path: str | None = None

    async def run(self, agent: Agent) -> str:
        paths = patterns.under(agent.workspace.check(self.path or "."), agent.workspace.sizes())
        # A pattern can backtrack for ever, and only a separate process can be stopped.
        search = (textfiles.search, agent.workspace.store.path, paths, self.pattern)
        advice = "Simplify the pattern, or give a path."
        text, matched = await isolated(*search, seconds=5, advice=advice)
        return ToolResult(text, sources=matched)


async def pull_first(step: Step, agent: Agent, event: Input) -> Event:
    """Wraps the first step, so that every task sees the folder as it is now."""
    try:
        for notice in agent.workspace.pull():
            agent.notify(notice)
    except UserError as error:
        return Stop("refused", str(error))
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    sandbox = Sandbox(settings)
    agent = Agent(settings, [ReadFile, WriteFile, EditFile, Glob, Grep], sandbox)
    agent.instructions += [EXAMPLES, *owner_instructions(settings.workdir)]  # from AGENTS.md
    if not settings.user:  # a chat or HTTP user has uploads instead of a folder
        sandbox.scan()  # too large a folder is refused now
        agent.wrap(Input, pull_first)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
