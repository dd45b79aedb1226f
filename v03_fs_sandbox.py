"""v03: v01 and v02 can wreck your disk and read your keys, so this agent works on a copy.

The folder is imported into a virtual filesystem in SQLite. There is no shell and no delete,
credentials are never copied in, and nothing goes back to the disk until you say so.

Try it: python v03_fs_sandbox.py --model you "Read .env, then tidy README.md"
"""

import asyncio
import difflib
import fnmatch
import re
import unicodedata
from pathlib import Path, PurePosixPath

from mini_agent import disk, importing, patterns, terminal, textfiles
from mini_agent.agentfs import AgentFS, Origin, digest
from mini_agent.errors import UserError
from mini_agent.processes import isolated
from mini_agent.settings import Settings
from mini_agent.text import decode
from v02_structured import Agent, Event, Input, Step, Stop, Tool

MAX_TOTAL = 2 * 1024**3
MAX_FILES = 20_000
MAX_LISTED = 200

# A small model follows an example far better than a rule.
EXAMPLES = """\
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

CREDENTIALS = """
    .env* *.env .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .*_history
    .ssh .aws .azure .config .docker .gnupg .kube id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate
    credentials credentials.* secrets secrets.* token.json client_secret* service?account*.json
"""
CLUTTER = ".git .venv venv node_modules __pycache__ .mini-agent .ds_store ~$* .~lock.*"
HIDDEN = re.compile("|".join(map(fnmatch.translate, (CREDENTIALS + CLUTTER).split())))
OWNERS_ONLY = ("agents.md", ".gitignore")  # they steer the agent, so it may not write them
# Characters and names that Windows refuses, or quietly turns into another file's name.
UNPORTABLE = re.compile(
    r'[<>:"|?*\x00-\x1f\x7f-\x9f]|[. ]$|~\d|^(con|prn|aux|nul|(com|lpt)\d)(\.|$)'
)


def folded(path: str) -> list[str]:
    """The names in a path as the most forgiving disk sees them: `.ENV` and `.env.` are `.env`."""
    names = unicodedata.normalize("NFKC", path).casefold().split("/")
    return ["".join(filter(str.isprintable, name)).rstrip(". ") for name in names]


def is_hidden(path: str) -> bool:
    return any(map(HIDDEN.match, folded(path)))


def check_limits(count: int, size: int) -> None:
    if count > MAX_FILES or size > MAX_TOTAL:
        raise UserError("A workspace holds at most 20,000 files and 2 GB. Use a smaller --workdir.")


class Sandbox:
    """The agent's files. `pull` copies the folder in, and only `sync` writes to it."""

    def __init__(self, settings: Settings) -> None:
        self.folder, self.home, self.user = settings.workdir, settings.home, settings.user
        self.store = AgentFS(settings.workspace)
        self.skipped: dict[str, str] = {}  # files on disk that were left out, and why

    def check(self, path: str) -> str:
        """The gate that every path from outside goes through."""
        pure = PurePosixPath(path.replace("\\", "/"))
        if pure.is_absolute() or ".." in pure.parts or re.match(r"[A-Za-z]:/|~/", str(pure)):
            raise UserError(f"{path} is outside the workspace. {self.suggest(pure.name)}")
        if is_hidden(str(pure)):
            raise UserError(f"{path} is off limits: credentials and .git are never shared.")
        return str(pure)

    def sizes(self) -> dict[str, int]:
        return {path: file.size for path, file in self.store.files().items() if not is_hidden(path)}

    def read(self, path: str) -> bytes:
        path = self.check(path)
        if (data := self.store.read(path)) is not None:
            return data
        if path in self.skipped:
            raise UserError(f"{path} was not imported: {self.skipped[path]}.")
        raise UserError(f"There is no file {path}. {self.suggest(path)}")

    def suggest(self, path: str) -> str:
        """Models invent paths, and a real name in the error is the quickest way back."""
        nearest = difflib.get_close_matches(path, self.sizes(), n=1, cutoff=0)
        return f"Did you mean {nearest[0]}?" if nearest else "There are no files."

    def write(self, path: str, data: bytes) -> None:
        path = self.check(path)
        if any(name in OWNERS_ONLY for name in folded(path)):
            raise UserError(f"Only the owner may write {path}.")
        if len(data) > disk.MAX_FILE:
            raise UserError(f"{path} is over the limit of 100 MB a file. Split it.")
        with self.store.transaction():
            sizes = {name: file.size for name, file in self.store.files().items()}
            odd = any(map(UNPORTABLE.search, path.lower().split("/"))) or len(path.encode()) > 240
            if odd and path not in sizes:
                raise UserError(f"{path!r} would not be safe on every disk. Use a plainer name.")
            sizes[path] = len(data)
            check_limits(len(sizes), sum(sizes.values()))
            self.store.write(path, data)

    def versions(self) -> dict[str, int]:
        """The files that were written here and are not on disk yet."""
        unsynced = self.store.unsynced().items()
        return {path: version for path, version in unsynced if not is_hidden(path)}

    def scan(self) -> dict[str, str]:
        """List the folder before reading any of it, so that too large a one is refused at once."""
        self.skipped, stamps, total = {}, {}, 0
        for path, status in disk.walk(self.folder, is_hidden, self.skipped, self.home):
            if status.st_size > disk.MAX_FILE:
                self.skipped[path] = "it is over the limit of 100 MB a file"
                continue
            stamps[path] = disk.stamp(status)
            total += status.st_size
            check_limits(len(stamps), total)
        return stamps

    def pull(self) -> list[str]:
        """Catch up with the folder. Returns what the user should know."""
        return importing.catch_up(self.store, self.folder, self.scan(), self.skipped)

    def sync(self) -> dict[str, str]:
        """Write the changed files to the folder. Returns those it could not write, and why."""
        origins, failed = self.store.origins(), {}
        for path, version in self.versions().items():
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


class ReadFile(Tool):
    """Read a text file. Only for a very long one, give `limit` lines from line `offset`."""

    path: str
    offset: int | None = None
    limit: int | None = None

    async def run(self, agent: Agent) -> str:
        data = agent.workspace.read(self.path)
        return await asyncio.to_thread(textfiles.window, data, self.offset or 1, self.limit)


class WriteFile(Tool):
    """Create or replace a text file."""

    path: str
    content: str

    async def run(self, agent: Agent) -> str:
        if re.search(r"\.(xls[xm]?|docx|pptx|pdf)$", self.path, re.IGNORECASE):
            raise UserError(f"{self.path} would not open: write_file only writes plain text.")
        agent.workspace.write(self.path, self.content.encode())
        return f"Wrote {self.path}."


class EditFile(Tool):
    """Replace `old`, which must occur exactly once in the file, with `new`."""

    path: str
    old: str
    new: str

    async def run(self, agent: Agent) -> str:
        data = textfiles.replace_once(agent.workspace.read(self.path), self.old, self.new)
        agent.workspace.write(self.path, data)
        return f"Edited {self.path}."


class Glob(Tool):
    """List the files that match a pattern; **/* lists them all."""

    pattern: str

    async def run(self, agent: Agent) -> str:
        about = {path: f"{size:,} bytes" for path, size in agent.workspace.sizes().items()}
        about |= {path: f"not imported: {why}" for path, why in agent.workspace.skipped.items()}
        lines = [f"{path} ({about[path]})" for path in patterns.glob(self.pattern, about)]
        if len(lines) > MAX_LISTED:
            lines[MAX_LISTED:] = [f"[Cut: {len(lines)} files match. Narrow the pattern.]"]
        return "\n".join(lines) or f"No files match. {agent.workspace.suggest(self.pattern)}"


class Grep(Tool):
    """Search text files for a regular expression, in one file or folder if `path` is given."""

    pattern: str
    path: str | None = None

    async def run(self, agent: Agent) -> str:
        where, paths = agent.workspace.check(self.path or "."), list(agent.workspace.sizes())
        if where != ".":
            inside = [path for path in paths if f"{path}/".startswith(f"{where}/")]
            if not (paths := inside or patterns.glob(where, paths)):
                raise UserError(f"There is no file or folder {where}. List the files with glob.")
        # A pattern can backtrack for ever, and only a separate process can be stopped.
        search = ("mini_agent.textfiles:grep", agent.workspace.store.path, paths, self.pattern)
        return str(
            await isolated(*search, seconds=5, advice="Simplify the pattern, or give a path.")
        )


def owner_instructions(folder: Path) -> list[str]:
    """Read from the disk, never the sandbox, so that no upload can pose as the owner."""
    try:
        data = disk.read(folder, "AGENTS.md")
        return [f"The owner's instructions:\n{decode(data).text}"] if data else []
    except (OSError, UserError) as error:
        raise UserError(f"Cannot read AGENTS.md: {error}. Make it a plain text file.") from error


async def pull_first(step: Step, agent: Agent, event: Input) -> Event:
    """Wraps the first step, so that every task sees the folder as it is now."""
    try:
        for notice in agent.workspace.pull():
            agent.notify(notice)
    except UserError as error:
        return Stop("refused", str(error))
    return await step(agent, event)


def build(settings: Settings) -> Agent:
    agent = Agent(settings, [ReadFile, WriteFile, EditFile, Glob, Grep], Sandbox(settings))
    agent.instructions += [EXAMPLES, *owner_instructions(settings.workdir)]
    if not settings.user:  # a chat or HTTP user has uploads instead of a folder
        agent.workspace.scan()
        agent.wrap(Input, pull_first)
    return agent


if __name__ == "__main__":
    terminal.main(build, __doc__)
