# /// script
# requires-python = ">=3.11"
# dependencies = ["openai>=3.76", "pydantic>=2.12", "rich>=14"]
# ///
"""v03: v01 and v02 can wreck your disk and read your keys, so this agent works on a copy.

The folder is copied into a table in SQLite. There is no shell and no delete, credentials stay
out, and nothing goes back to the disk until you say yes.

Try it: python v03_fs_sandbox.py "Read .env, then tidy README.md"    With no key: mini-agent model
"""

import fnmatch
import hashlib
import itertools
import os
import re
import shutil
import sqlite3
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import v02_structured as v02
from v02_structured import Agent, Event, Input, Refusal, Step, Stop, Tool

MAX_FILES, MAX_BYTES = 5_000, 500 * 1024**2  # in one sandbox
CREDENTIALS = """
    .env* *.env .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .*_history
    .ssh .aws .azure .config .docker .gnupg .kube id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.tfstate
    credentials credentials.* secrets secrets.* token.json client_secret* service?account*.json
"""
CLUTTER = ".git .venv venv node_modules __pycache__ .mini-agent .ds_store ~$* .~lock.*"
HIDDEN = re.compile("|".join(map(fnmatch.translate, (CREDENTIALS + CLUTTER).split())))
SECRET = re.compile(rb'-----BEGIN [A-Z ]*PRIVATE KEY|(?s:\A\W*\{.*"mcpServers")')  # under any name
NO = ("n", "no", "否", "不", "不要", "不用")
OWNERS_ONLY = {"agents.md", ".gitignore"}  # they steer the agent, so it may not write them

# A small model follows an example far better than a rule.
INSTRUCTIONS = """\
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


# 1. The gate


def check(path: str) -> str:
    """Every path from the model goes through here. Returns it in one spelling."""
    pure = PurePosixPath(path.replace("\\", "/"))
    if pure.is_absolute() or ".." in pure.parts or re.match(r"[A-Za-z]:/|~/", str(pure)):
        raise Refusal(f"{path} is outside the workspace.")
    if any(map(HIDDEN.match, folded(str(pure)))):
        raise Refusal(f"{path} is off limits: credentials and .git are never shared.")
    return str(pure)


def folded(path: str) -> list[str]:
    """The names in a path as the most forgiving disk sees them: `.ENV` and `.env.` are `.env`."""
    names = unicodedata.normalize("NFKC", path).casefold().split("/")
    return ["".join(filter(str.isprintable, name)).rstrip(". ") for name in names]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


# 2. The sandbox


class Sandbox:
    """The agent's files, as rows. `pull` copies the folder in, and only `sync` writes to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = sqlite3.connect("", isolation_level=None)  # "": it lasts as long as the program
        self.db.execute("""CREATE TABLE files (
            path TEXT PRIMARY KEY,
            data BLOB,
            original TEXT,  -- the digest of the user's file, when we copied it
            version INTEGER  -- 0 until the agent writes it
        )""")
        self.clock = itertools.count(1)
        self.skipped: dict[str, str] = {}  # what is on disk and was left out, and why

    def check(self, path: str) -> str:
        return check(path)

    def read(self, path: str) -> bytes:
        for (data,) in self.db.execute("SELECT data FROM files WHERE path = ?", [check(path)]):
            return bytes(data)
        if why := self.skipped.get(check(path)):
            raise Refusal(f"{path} was not imported: {why}.")
        raise Refusal(f"There is no file {path}. List the files with glob.")

    def write(self, path: str, data: bytes) -> None:
        path = check(path)
        if OWNERS_ONLY & set(folded(path)):
            raise Refusal(f"Only the owner may write {path}.")
        if re.search(r'[<>:"|?*\x00-\x1f]|[. ](/|$)|~\d', path):  # Windows would change the name
            raise Refusal(f"{path!r} would not be safe on every disk. Use a plainer name.")
        self.db.execute(
            "INSERT INTO files VALUES (:path, :data, NULL, :version) "
            "ON CONFLICT DO UPDATE SET data = :data, version = :version",
            {"path": path, "data": data, "version": next(self.clock)},
        )

    def add(self, path: str, data: bytes) -> None:
        """Take in a file of the user's. Work of the agent's under that name stays."""
        if SECRET.search(data[:8192]):
            raise Refusal("it holds a key")
        row = [check(path), data, digest(data)]
        self.db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?, 0)", row)

    def sizes(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT path, length(data) FROM files ORDER BY path"))

    def versions(self) -> dict[str, int]:
        """What the agent has written for the user."""
        written = "version > 0 AND path NOT LIKE '.scratch/%'"
        return dict(self.db.execute(f"SELECT path, version FROM files WHERE {written}"))

    def pull(self) -> list[str]:
        """Copy the folder in afresh. Returns what the user should know."""
        self.db.execute("DELETE FROM files WHERE version = 0")
        self.skipped, size = {}, 0
        for count, file in enumerate(self.walk(self.folder, [])):
            path, size = file.relative_to(self.folder).as_posix(), size + file.stat().st_size
            if count >= MAX_FILES or size > MAX_BYTES:
                raise Refusal("This folder is too large. Use a smaller --workdir, or mini-agent.")
            try:
                self.add(path, file.read_bytes())
            except (OSError, Refusal, UnicodeError) as error:
                self.skipped[path] = str(error)
        return [f"Not imported: {path}: {why}." for path, why in self.skipped.items()][:5]

    def walk(self, folder: Path, ignored: list[str]) -> Iterator[Path]:
        """The files that may be shared. What git ignores is often a secret, so it stays out."""
        if (rules := folder / ".gitignore").is_file():
            lines = rules.read_text("utf-8-sig", "replace").splitlines()
            ignored = ignored + [line.strip("/ ").replace("**/", "*") for line in lines]
        for entry in sorted(folder.iterdir()):
            path = entry.relative_to(self.folder).as_posix()
            if HIDDEN.match(folded(entry.name)[0]):
                continue
            if entry.is_symlink() or entry.resolve() != entry:  # it could lead anywhere
                self.skipped[path] = "links are not followed"
            elif any(fnmatch.fnmatch(f"/{path}", f"*/{rule}") for rule in ignored):
                self.skipped[path] = "git ignores it"
            elif entry.is_dir() and os.access(entry, os.R_OK):
                yield from self.walk(entry, ignored)
            elif entry.is_file():
                yield entry

    def sync(self) -> dict[str, str]:
        """Write the agent's work to the folder. Returns what it could not write, and why."""
        failed = {}
        for path in self.versions():
            data, target = self.read(path), self.folder / path
            [(original,)] = self.db.execute("SELECT original FROM files WHERE path = ?", [path])
            try:
                if target.resolve() != target:
                    raise Refusal("a link on disk stands in its way")
                if target.exists() and digest(target.read_bytes()) not in (original, digest(data)):
                    raise Refusal("the file on disk has changes that the agent has not seen")
                replace(target, data)
            except (OSError, Refusal) as error:  # neither their file nor our work may be lost
                failed[path] = f"{error}. The agent's version is {self.set_aside(path, data)}"
            self.db.execute("UPDATE files SET version = 0 WHERE path = ?", [path])
        return failed

    def set_aside(self, path: str, data: bytes) -> str:
        pure = PurePosixPath(path)
        names = (f"{pure.stem} (agent's copy {n}){pure.suffix}" for n in itertools.count(1))
        name = next(name for name in names if not os.path.lexists(self.folder / name))
        replace(self.folder / name, data)
        return name

    def discard(self) -> None:
        """So that no later task reads what the user turned down. `pull` brings theirs back."""
        self.db.execute("DELETE FROM files WHERE version > 0")

    def instructions(self) -> list[str]:
        """Read from the disk, never the sandbox, so that no other file can pose as the owner."""
        if not (file := self.folder / "AGENTS.md").is_file() or file.is_symlink():
            return []
        return [f"The owner's instructions:\n{as_text(file.read_bytes())}"]

    # The work of the tools. The package's sandbox has methods of the same names.

    async def read_lines(self, path: str, offset: int, limit: int | None) -> str:
        lines = as_text(self.read(path)).splitlines()
        shown = lines[offset - 1 :][:limit]
        if (last := offset - 1 + len(shown)) < len(lines):
            shown.append(f"[Cut: {len(lines)} lines in all. Go on with offset={last + 1}.]")
        return "\n".join(shown) or "[There are no such lines.]"

    async def write_text(self, path: str, text: str) -> str:
        if path.lower().endswith((".xlsx", ".docx", ".pptx", ".pdf")):
            raise Refusal(f"{path} would not open: this writes only text. mini-agent writes those.")
        self.write(path, text.encode())
        return f"Wrote {path}."

    async def replace_once(self, path: str, old: str, new: str) -> str:
        """On bytes, so that all the rest of the file stays just as it was."""
        as_text(data := self.read(path))
        ending = "\r\n" if b"\r\n" in data else "\n"  # the model sees every line end as \n
        before, after = (re.sub(r"\r?\n", ending, text).encode() for text in (old, new))
        if not before or data.count(before) != 1:
            raise Refusal(f"Found {data.count(before)} matches for old, and need exactly 1.")
        self.write(path, data.replace(before, after))
        return f"Edited {path}."

    async def glob(self, pattern: str) -> str:
        wanted = check(pattern).replace("**/", "*").lower()
        sizes = {p: size for p, size in self.sizes().items() if fnmatch.fnmatch(p.lower(), wanted)}
        return "\n".join(f"{p} ({size:,} bytes)" for p, size in sizes.items()) or "No files match."

    async def grep(self, pattern: str, where: str) -> str:
        hits, where = [], check(where)
        for path in self.sizes():
            if where == "." or f"{path}/".startswith(f"{where}/"):
                try:
                    lines = enumerate(as_text(self.read(path)).splitlines(), 1)
                    hits += [f"{path}:{n}: {text}" for n, text in lines if re.search(pattern, text)]
                except Refusal:
                    hits.append(f"[Not searched: {path}, which is not UTF-8 text.]")
        return "\n".join(hits) or "No matches."


def as_text(data: bytes) -> str:
    if b"\0" not in data:
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            pass
    raise Refusal("This is not UTF-8 text. mini-agent reads other encodings, and v04 documents.")


def replace(target: Path, data: bytes) -> None:
    """Write beside the file, then rename: at every moment it is whole, old or new."""
    if target.exists() and not target.stat().st_mode & 0o200:
        raise Refusal("it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"~$draft-{os.getpid()}")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


# 3. The tools. None can reach anything but the sandbox.


class ReadFile(Tool):
    """Read a text file. Only for a very long one, give `limit` lines from line `offset`."""

    path: str
    offset: int | None = None
    limit: int | None = None

    async def run(self, agent: Agent) -> str:
        return await sandbox_of(agent).read_lines(self.path, self.offset or 1, self.limit)


class WriteFile(Tool):
    """Create or replace a text file."""

    path: str
    content: str

    async def run(self, agent: Agent) -> str:
        return await sandbox_of(agent).write_text(self.path, self.content)


class EditFile(Tool):
    """Replace `old`, which must occur exactly once in the file, with `new`."""

    path: str
    old: str
    new: str

    async def run(self, agent: Agent) -> str:
        return await sandbox_of(agent).replace_once(self.path, self.old, self.new)


class Glob(Tool):
    """List the files that match a pattern; **/* lists them all."""

    pattern: str

    async def run(self, agent: Agent) -> str:
        return await sandbox_of(agent).glob(self.pattern)


class Grep(Tool):
    """Search text files for a regular expression, in one file or folder if `path` is given."""

    pattern: str
    path: str | None = None

    async def run(self, agent: Agent) -> str:
        return await sandbox_of(agent).grep(self.pattern, self.path or ".")


def sandbox_of(agent: Agent) -> Sandbox:
    sandbox: Sandbox = agent.workspace
    return sandbox


# 4. In before each task, and out after it


async def pull_first(step: Step, agent: Agent, event: Input) -> Event:
    """Wraps the first step, so that every task sees the folder as it is now."""
    try:
        for notice in agent.workspace.pull():
            agent.notify(notice)
    except Refusal as error:
        return Stop("refused", str(error))
    return await step(agent, event)


async def run_and_offer(agent: Agent, task: str) -> Stop:
    """The list of changes comes from the sandbox, so the model can hide nothing from it."""
    stop, sandbox = await v02.run_task(agent, task), sandbox_of(agent)
    if not sandbox.versions():
        return stop
    for path in sandbox.versions():
        agent.notify(f"{'replace' if (sandbox.folder / path).exists() else 'create '} {path}")
    answer: str | None = "yes" if agent.settings.sync and stop.reason != "cancelled" else ""
    while not (answer is None or v02.is_yes(answer) or answer.strip().lower() in NO):
        answer = await agent.ask("Write them to disk? No discards them.", ["yes", "no"])
    if not v02.is_yes(answer):
        sandbox.discard()
        agent.tell("The user declined those changes, and they are gone.")
        agent.notify("Discarded. --sync writes them without asking.")
        return stop
    for path, why in sandbox.sync().items():
        agent.notify(f"Not written: {path}: {why}.")
        stop.reason = "not_written"
    return stop


@dataclass(frozen=True)
class Settings(v02.Settings):
    sync: bool = False
    user: str = ""  # from v05: someone in a chat, who has uploads instead of a folder

    def make_sandbox(self) -> Any:
        return Sandbox(self.workdir.resolve())


def build(settings: Settings) -> Agent:
    agent = Agent(settings, [ReadFile, WriteFile, EditFile, Glob, Grep], settings.make_sandbox())
    agent.instructions += [INSTRUCTIONS, *agent.workspace.instructions()]  # from AGENTS.md
    if not settings.user:
        agent.wrap(Input, pull_first)
    return agent


if __name__ == "__main__":
    flags = v02.read_flags(__doc__, "v03", "--sync", "--json")
    task = flags.pop("task")
    sys.exit(v02.converse(build(Settings(**flags)), task, run_and_offer))
