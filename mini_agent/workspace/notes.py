"""A user's lasting notes: a text file with one a line, which they may also edit by hand."""

from contextlib import closing
from pathlib import Path

from mini_agent.errors import UserError
from mini_agent.settings import Settings
from mini_agent.text import decode, printable
from mini_agent.workspace import disk
from mini_agent.workspace.agentfs import AgentFS

HEADER = "# mini-agent notes, format 1. One note a line; edit or delete them as you like."
MAX_NOTES = 50
MAX_LENGTH = 300
HEADING = "Notes from earlier tasks:"  # in the instructions


def file_of(settings: Settings) -> Path:
    """Outside the sandbox, so that `remember` is the model's only way to it."""
    return settings.home / "memory" / f"{settings.workspace_id}.txt"


def read(settings: Settings) -> list[str]:
    if settings.database_url:  # there is no shared disk
        with closing(AgentFS(settings.workspace)) as store:
            return list(store.get("notes", []))
    path = file_of(settings)
    lines = decode(path.read_bytes()).text.splitlines() if path.exists() else []
    return [line.strip() for line in lines if line.strip() and not line.startswith("# mini-agent")]


def write(settings: Settings, notes: list[str]) -> None:
    if settings.database_url:
        with closing(AgentFS(settings.workspace)) as store:
            return store.put("notes", notes)
    (path := file_of(settings)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    disk.replace(path.parent, path.name, "\n".join([HEADER, *notes, ""]).encode())


def checked(note: str, count: int) -> str:
    """One line with nothing invisible in it, so that what the user is shown is all there is."""
    note = "".join(filter(str.isprintable, printable(" ".join(note.split())))).lstrip("# ")
    if not 0 < len(note) <= MAX_LENGTH:
        raise UserError(f"A note has 1 to {MAX_LENGTH} characters.")
    if count >= MAX_NOTES:
        raise UserError(f"There are {MAX_NOTES} notes, the limit. The user must forget one first.")
    return note


def manage(settings: Settings, argument: str) -> str:
    """List the notes, after `add TEXT`, `edit N TEXT` or `forget N` if one is given."""
    notes = read(settings)
    places = {str(place + 1): place for place in range(len(notes))}
    match argument.split():
        case []:
            pass
        case ["add", *words]:
            notes.append(checked(" ".join(words), len(notes)))
        case ["edit", number, *words] if number in places:
            notes[places[number]] = checked(" ".join(words), 0)
        case ["forget", number] if number in places:
            del notes[places[number]]
        case _:
            raise UserError("Use add TEXT, edit N TEXT or forget N, with N from the list.")
    if argument.strip():
        write(settings, notes)
    return "\n".join(f"{n}. {note}" for n, note in enumerate(notes, 1)) or "There are no notes."
