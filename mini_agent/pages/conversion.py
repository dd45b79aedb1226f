"""Files to PDF, PNG or JPEG; PDFs joined and split."""

from pathlib import Path, PurePosixPath

from mini_agent.documents.file_reader import page_numbers
from mini_agent.errors import UserError
from mini_agent.pages import office
from mini_agent.processes import isolated

TARGETS = (".pdf", ".png", ".jpg", ".jpeg")
MAX_FILES = 500
MAX_BYTES = 300 * 1024**2  # of all the inputs
SECONDS = office.SECONDS - 2


async def convert(
    files: dict[str, bytes], target: str, pages: str | None, sheet: str | None = None
) -> tuple[dict[str, bytes], list[str]]:
    """The files to write, by path, and notes for the model."""
    if PurePosixPath(target).suffix.lower() not in TARGETS:
        raise UserError(f"target must be a file's name that ends in {', '.join(TARGETS)}.")
    if not files:
        raise UserError("There is nothing to convert. Name at least one file.")
    if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES:
        limit = f"{MAX_FILES} files and {MAX_BYTES // 1024**2} MB"
        raise UserError(f"One call converts up to {limit}. Convert them in parts, and join those.")
    wanted, advice = page_numbers(pages), "Convert fewer or smaller files at a time."
    with office.private_folder() as folder:
        arguments = files, target, wanted, office.find(), folder, sheet
        return await isolated(_converted, *arguments, seconds=SECONDS, advice=advice)


def _converted(
    files: dict[str, bytes],
    target: str,
    wanted: list[int],
    program: str | None,
    folder: Path,
    sheet: str | None = None,
) -> tuple[dict[str, bytes], list[str]]:
    from mini_agent.pages import input_pages, printed_sheets, targets

    if sheet is not None:
        files = dict(files)
        for name, data in files.items():
            with input_pages.about(name):
                files[name] = printed_sheets.alone(name, data, sheet)
    return targets.made(input_pages.gathered(files, program, folder, {}), target, wanted)
