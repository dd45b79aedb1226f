"""What a sub-agent sees of the files, and how the answers of many are put together."""

from mini_agent.documents.citations import Answer, proven
from mini_agent.errors import UserError
from mini_agent.protocols import ToolResult
from mini_agent.readers.document import markdown_table

MAX_FILES = 50
ROOM = 18_000  # characters for all the answers and names; a tool's result may have 20,000
MOST = 2_000  # for one answer
PROBLEM = 120  # for what went wrong with one
LEAST = 100


def room_for_each(names: list[str]) -> int:
    if not names:
        raise UserError("Give at least one file in `paths`.")
    room = (ROOM - sum(map(len, names))) // len(names) - PROBLEM
    if len(names) > MAX_FILES or room < LEAST:
        raise UserError(f"{len(names):,} files are too many for one call. Give up to {MAX_FILES}.")
    return min(room, MOST)


def table(results: dict[str, Answer | UserError], room: int) -> ToolResult:
    """v09 takes no figure from a row that says UNVERIFIED."""
    rows = [["file", "answer", "problem"]]
    for path, result in results.items():
        if isinstance(result, UserError):
            rows.append([path, "", _within(f"FAILED: {result}", room + PROBLEM)])
        else:
            problem = result.cells["problem"].replace("The answer: ", "")
            marked = _within(f"UNVERIFIED: {problem}", PROBLEM) if problem else ""
            rows.append([path, _within(result, room), marked])
    count = f"{len(results)} file(s); {sum(bool(row[2]) for row in rows[1:])} with a problem."
    text = f"{count}\n{markdown_table(rows)}"
    return ToolResult(text, [proven(list(results), text)])


def _within(text: str, room: int) -> str:
    """Cut between words, since half of a number would look like a whole one."""
    text = " ".join(text.split())
    return text if len(text) <= room else text[:room].rstrip("0123456789.,") + " [cut]"
