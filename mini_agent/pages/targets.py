"""The files that `convert` writes, from the pages of its inputs."""

from pathlib import PurePosixPath

from mini_agent.errors import UserError
from mini_agent.pages import joined_pdf, pictures
from mini_agent.pages.input_pages import Paged, about
from mini_agent.readers.image import frame
from mini_agent.readers.sheets import some

EACH = "{{page}}"
MAX_PAGES = 5_000  # in one PDF
MAX_SPLIT = 500  # PDFs from one call
MAX_PICTURES = 100
MAX_SIDE = 4_000  # pixels
SCALE = 150 / 72  # pixels to a point
SIGNED = "Its digital signature does not hold in the new file."
Pages = dict[int, tuple[str, int]]  # by its number in the whole: a page's file, and its index there


def made(
    inputs: dict[str, Paged], target: str, wanted: list[int]
) -> tuple[dict[str, bytes], list[str]]:
    whole = [(name, index) for name, each in inputs.items() for index in range(each.length)]
    if max(wanted, default=0) > len(whole):
        raise UserError(f"There is no page {max(wanted)}: there are only {len(whole)} page(s).")
    pages = {number: whole[number - 1] for number in wanted or range(1, len(whole) + 1)}
    make = _pdfs if target.lower().endswith(".pdf") else _pictures
    files = make(inputs, target, pages)
    count = f"{len(pages)} of {len(whole)} page(s)." if wanted else f"{len(whole)} page(s)."
    return files, [count, *_notes(inputs)]


def _pdfs(inputs: dict[str, Paged], target: str, pages: Pages) -> dict[str, bytes]:
    _check(pages, MAX_SPLIT if EACH in target else MAX_PAGES)
    pdfs, readers = {}, {}
    for name in dict(pages.values()):
        with about(name):
            each = inputs[name]
            pdfs[name] = pictures.to_pdf(each.data) if each.kind == "image" else each.data
    if EACH not in target and list(pages.values()) == [(name, n) for n in range(each.length)]:
        return {target: pdfs[name]}  # one whole file
    for name, pdf in pdfs.items():
        with about(name):
            readers[name] = joined_pdf.opened(pdf)
            if joined_pdf.is_signed(readers[name]):
                inputs[name].notes.append(SIGNED)
    with about(some(list(readers), 3)):
        if EACH not in target:
            return {target: joined_pdf.joined(readers, list(pages.values()))}
        return {_numbered(target, n): joined_pdf.joined(readers, [pages[n]]) for n in pages}


def _pictures(inputs: dict[str, Paged], target: str, pages: Pages) -> dict[str, bytes]:
    _check(pages, MAX_PICTURES)
    suffix = PurePosixPath(target).suffix
    if len(pages) > 1 and EACH not in target:
        target = f"{target.removesuffix(suffix)}-{EACH}{suffix}"
    files = {}
    for number, (name, index) in pages.items():
        with about(name):
            if inputs[name].kind == "image":
                image = frame(inputs[name].data, index)
            else:
                image, _ = pictures.drawn(inputs[name].data, index, MAX_SIDE, SCALE)
        kind = "PNG" if suffix.lower() == ".png" else "JPEG"
        files[_numbered(target, number)] = pictures.saved(image, kind)
    return files


def _numbered(target: str, number: int) -> str:
    return target.replace(EACH, str(number))


def _check(pages: Pages, most: int) -> None:
    if len(pages) > most:
        raise UserError(
            f"That is {len(pages):,} pages, and the limit for such a target is {most:,}. "
            f'Take them in parts, starting with pages="1-{most}".'
        )


def _notes(inputs: dict[str, Paged]) -> list[str]:
    """Each once, with the files that it is about."""
    names: dict[str, list[str]] = {}
    for name, each in inputs.items():
        for note in each.notes:
            names.setdefault(note, []).append(name)
    return [f"{some(files, 3)}: {note}" for note, files in names.items()][:10]
