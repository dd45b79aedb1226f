"""The sturdier sandbox: it outlives the program, and several tasks can share it."""

import difflib
from contextlib import suppress
from pathlib import PurePosixPath

import v03_fs_sandbox as v03
from mini_agent.documents import formats, paths
from mini_agent.errors import UserError
from mini_agent.processes import aside, isolated
from mini_agent.protocols import ToolResult, Wrappable
from mini_agent.settings import Settings
from mini_agent.workspace import disk, disk_scan, folders, patterns, rules, textfiles
from mini_agent.workspace.agentfs import Origin, digest
from mini_agent.workspace.claims import Claims
from mini_agent.workspace.history import DISCARDED, Change, History
from v02_structured import Refusal


class Refused(UserError, Refusal):
    """One that the stages and the package both know."""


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
        try:
            return v03.check(path)
        except Refusal as error:
            name = PurePosixPath(path.replace("\\", "/")).name
            hint = f" Did you mean {name}?" if name in self.sizes() else ""
            raise Refused(f"{error}{hint}") from None

    def read(self, path: str) -> bytes:
        path = self.check(path)
        if (data := self.store.read(path)) is not None:
            self.claims.seen.add(path)
            return data
        if path in self.skipped:
            raise UserError(f"{path} was not imported: {self.skipped[path]}.", path)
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
                if not origins[path].is_upload:
                    self.store.remove(path)  # the user deleted it, so its numbers must not be used
            for path, stamp in stamps.items():
                try:
                    if path not in origins or origins[path].stamp != stamp:
                        notices += self._compare(path, stamp, origins.get(path), path in unsynced)
                except (OSError, UserError) as error:
                    self.skipped[path] = disk.reason(error)
                    if path in origins and path not in unsynced:
                        self.store.remove(path)
            return notices + disk_scan.not_imported(self.skipped) + self.claims.begin()

    def _compare(self, path: str, stamp: str, origin: Origin | None, we_wrote: bool) -> list[str]:
        """Three versions: the origin, theirs on disk, and ours. Nobody's change may be lost."""
        theirs, notices = disk_scan.read_unless_key(self.folder / path), []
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
        try:
            return disk_scan.scan(self.folder, self.home, self.skipped, self.mcp)
        except UserError as error:
            raise Refused(error) from None

    def sizes(self) -> dict[str, int]:
        return rules.visible({path: file.size for path, file in self.store.files().items()})

    def versions(self) -> dict[str, int]:
        """The files that were written here and are not on disk yet."""
        return rules.offered(self.store.unsynced())

    def suggest(self, path: str) -> str:
        """Models invent paths, and a real name in the error is the quickest way back."""
        nearest = difflib.get_close_matches(path, self.sizes(), n=1, cutoff=0)
        return f"Did you mean {nearest[0]}?" if nearest else "There are no files."

    def accept(self, offered: dict[str, int]) -> dict[str, str]:
        """Take the versions that were listed: another task may have gone on since. Returns the
        files that were not taken, and why. A served user has no folder, so theirs stay here."""
        for folder in {(self.folder / path).parent for path in offered if not self.user}:
            disk.remove_stale_drafts(folder)
        with self.store.transaction():  # so that no other task gets in between
            now = self.versions()
            same = [path for path, version in offered.items() if now.get(path) == version]
            moved = [path for path in offered if self.store.version(path) != offered[path]]
            failed = {} if self.user else self.sync(same)
            for path in (path for path in same if path not in failed):
                if self.user:
                    self.store.set_origin(path, Origin(now[path], "", digest(self.read(path))))
                self.claims.accept(path)
        return failed | dict.fromkeys(moved, "it has changed since it was listed")

    def discard(self, declined: dict[str, int]) -> bool:
        """Put these versions back to what the user has. True if an undo can bring them back."""
        store, history, changes = self.store, History(self), []
        with store.transaction():
            unsynced = store.unsynced()
            drafts = unsynced.keys() - rules.offered(unsynced).keys()  # they may hold the same work
            same = [path for path, version in declined.items() if unsynced.get(path) == version]
            for path in [*same, *filter(self.claims.is_ours, drafts)]:
                self.claims.displace(path)
                changes.append(Change(path, store.read(path), self._put_back(path)))
            recorded = [each for each in changes if history.has_written(each.path, each.before)]
            history.record_all(DISCARDED, recorded)
        return bool(recorded)

    def original(self, path: str) -> bytes | None:
        """The user's own version of a file: the one on their disk, or the one that they sent."""
        if (origin := self.store.origin(path)) and origin.is_upload:
            return History(self).blob(origin.digest)
        return None if self.user else disk.read(self.folder, path)

    def _put_back(self, path: str) -> bytes | None:
        """A file that has changed on disk is left for the next task to import."""
        store, theirs = self.store, None
        with suppress(OSError, UserError):
            theirs = self.original(path)
        origin = store.origin(path)
        if origin and theirs is not None and origin.digest == digest(theirs):
            store.set_origin(path, origin._replace(version=store.write(path, theirs)))
            return theirs
        store.remove(path)
        return None

    def instructions(self) -> list[str]:
        return disk_scan.owner_instructions(self.folder)

    # The work of v03's tools.

    async def read_lines(self, path: str, offset: int, limit: int | None) -> str:
        data = await aside(self.read, path)  # so that a large file holds nobody up
        return ToolResult(await aside(textfiles.window, data, offset, limit), sources=[path])

    async def write_text(self, path: str, text: str) -> str:
        if formats.by_name(path).refuses_text:
            raise UserError(f"{path} would not open: write_file only writes plain text.")
        self.write(path, text.encode())
        return f"Wrote {path}."

    async def replace_once(self, path: str, old: str, new: str) -> str:
        data = await aside(textfiles.replace_once, await aside(self.read, path), old, new)
        await aside(self.write, path, data)
        return f"Edited {path}."

    async def glob(self, pattern: str) -> str:
        listing = patterns.listing(pattern, self.sizes(), self.skipped)
        return listing or f"No files match. {self.suggest(pattern)}"

    async def grep(self, pattern: str, where: str) -> str:
        """A pattern can backtrack for ever, and only a separate process can be stopped."""
        wanted = patterns.under(self.check(where), self.sizes())
        search = (self.store.path, wanted, pattern)
        advice = "Simplify the pattern, or give a path."
        return (await isolated(textfiles.search, *search, seconds=5, advice=advice))[0]


class OneFile(Sandbox):
    """A view of a sandbox in which one file shows, and to which nothing can be written."""

    def __init__(self, whole: Sandbox, path: str) -> None:
        vars(self).update(vars(whole), skipped={})
        self.path = paths.outermost(path, whole.sizes())

    def sizes(self) -> dict[str, int]:
        return {name: size for name, size in super().sizes().items() if name == self.path}

    def versions(self) -> dict[str, int]:
        return {}

    def suggest(self, path: str) -> str:
        return f"You have only {self.path}."

    def read(self, path: str) -> bytes:
        if self.check(path) != self.path:
            raise UserError(self.suggest(path))
        return super().read(path)

    def write(self, path: str, data: bytes) -> None:
        raise UserError("A sub-agent cannot write.")
