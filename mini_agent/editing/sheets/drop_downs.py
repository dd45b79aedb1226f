"""A list to choose from, in each cell of a range."""

from mini_agent.editing.sheets import boxes, reach
from mini_agent.editing.sheets.book import SHEET_ORDER, Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.errors import UserError
from mini_agent.readers.package import add, only, remove
from mini_agent.readers.sheets import letters, show, some

MAX_LENGTH = 255  # Excel's limit for a list that is spelt out
IN_CELLS = "Put the choices in cells with edit_xlsx, and give their range as `source`"


def create(page: Page, box: Box, choices: list[str] | reach.Range) -> list[str]:
    if isinstance(choices, list):
        formula, allowed = _spelt_out(choices), set(choices)
    else:
        formula = _address(*choices)
        allowed = {show(choices[0].value(cell)) for _, _, cell in choices[0].within(choices[1])}
    notes = [f"Added a drop-down to {box} in {page.name!r}.", *_make_room(page, box)]
    rules = only(page.root, "dataValidations", SHEET_ORDER)
    rule = add(rules, "dataValidation", type="list", allowBlank=1, showErrorMessage=1, sqref=box)
    add(rule, "formula1").text = formula
    rules.set("count", str(len(rules)))
    held = {cell.get("r"): show(page.value(cell)) for _, _, cell in page.within(box)}
    if odd := [f"{at} {text[:40]!r}" for at, text in held.items() if text and text not in allowed]:
        notes.append(f"These hold something else, and stay as they are: {some(odd)}.")
    return notes


def _spelt_out(choices: list[str]) -> str:
    for each in choices:
        if not each.strip() or "," in each or each.startswith("=") or not each.isprintable():
            raise UserError(f"Excel cannot spell out {each!r} in a list. {IN_CELLS}.")
    if len(text := ",".join(choices).replace('"', '""')) > MAX_LENGTH:
        raise UserError(f"Excel spells out a list of up to {MAX_LENGTH} characters. {IN_CELLS}.")
    return f'"{text}"'


def _address(page: Page, box: Box) -> str:
    if min(box.height, box.width) > 1:
        raise UserError(f"`source` must be one row or one column, and {box} is neither.")
    first, last = (f"${letters(column)}${row + 1}" for row, column in (box[:2], box[2:]))
    return f"{reach.quoted(page.name)}!{first}:{last}"


def _make_room(page: Page, box: Box) -> list[str]:
    """A cell can have only one rule."""
    notes = []
    for rule in list(page.root.iter("{*}dataValidation")):
        cells = rule.get("sqref") or rule.findtext("{*}sqref")
        areas = list(map(boxes.of, cells.split()))
        if any(box.meets(each) and not box.covers(each) for each in areas):
            raise UserError(f"{cells} has a rule already. To replace it, name all of its range.")
        if not (met := [each for each in areas if box.meets(each)]):
            continue
        notes.append(f"That replaced the rule on {some(list(map(str, met)))}.")
        if not (rest := " ".join(str(each) for each in areas if each not in met)):
            remove(rule)
        elif rule.get("sqref"):
            rule.set("sqref", rest)
        else:
            rule.find("{*}sqref").text = rest
    return notes
