"""How two files differ: word by word, or for workbooks cell by cell."""

from collections.abc import Iterable

from mini_agent.documents import cell_diffs, formats, word_diffs
from mini_agent.errors import prefixed
from mini_agent.processes import isolated

SECONDS = 300  # scanned pages need OCR
MAX_SHOWN = 12_000  # characters
MAX_NOTES = 6  # for each file
NOT_COMPARED = "Not compared: pictures, formatting and layout."


async def compare(old_name: str, old: bytes, new_name: str, new: bytes) -> str:
    advice = "Split the files, and compare the parts."
    return await isolated(_compared, old_name, old, new_name, new, seconds=SECONDS, advice=advice)


def _compared(old_name: str, old: bytes, new_name: str, new: bytes) -> str:
    files, kinds = [(old_name, old), (new_name, new)], []
    for name, data in files:
        with prefixed(f"{name}:"):
            kinds.append(formats.identify(name, data)[0])
    if old == new:
        return f"{old_name} and {new_name} are the same, byte for byte."
    if all(formats.FORMATS.get(kind, formats.TEXT).tables for kind in kinds):
        books = []
        for name, data in files:
            with prefixed(f"{name}:"):
                books.append(formats.grids(name, data))
        found, notes = (
            cell_diffs.differences(books[0], books[1]),
            [cell_diffs.notes(book) for book in books],
        )
    else:
        texts = []
        for (name, data), kind in zip(files, kinds, strict=True):
            with prefixed(f"{name}:"):
                texts.append(word_diffs.read(name, kind, data, is_bare=kinds[0] != kinds[1]))
        found, notes = word_diffs.differences(*texts), [text.notes for text in texts]
    remarks = [
        f"Note on {name}: {note[:300]}"
        for (name, _), own in zip(files, notes, strict=True)
        for note in own[:MAX_NOTES]
    ]
    return "\n".join([*_listed(old_name, new_name, found), NOT_COMPARED, *remarks])


def _listed(old_name: str, new_name: str, found: Iterable[str]) -> list[str]:
    lines, room, count = [], MAX_SHOWN, 0
    for count, difference in enumerate(found, 1):
        if (room := room - len(difference) - 6) > 0:
            lines.append(f"{count}. {difference}")
    if not count:
        return [
            f"What was read of {old_name} and {new_name} is the same: no word or value differs."
        ]
    if len(lines) < count:
        advice = "For the rest, compare smaller parts, or query both files."
        lines.append(f"[Cut: these are the first {len(lines)} of {count:,}. {advice}]")
    return [f"{count:,} difference(s), as [-{old_name}-]{{+{new_name}+}}:", *lines]
