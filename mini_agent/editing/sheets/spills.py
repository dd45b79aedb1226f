"""A formula on arrays is stored as Excel stores one that is typed, and spills as it does there."""

from lxml import etree

from mini_agent.editing.sheets import boxes
from mini_agent.editing.sheets.book import Book
from mini_agent.editing.sheets.boxes import Box
from mini_agent.editing.sheets.reach import Formula
from mini_agent.readers.package import add, only
from mini_agent.writers.calls import needs_array

ORDER = "metadataTypes metadataStrings mdxMetadata futureMetadata cellMetadata"
DYNAMIC = "http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray"
EXTENSION = "{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}"
KIND = "XLDAPR"
FLAGS = """copy pasteAll pasteValues merge splitFirst rowColShift clearFormats clearComments assign
    coerce cellMeta"""


def mark(book: Book, every: list[Formula]) -> None:
    """Mark those of the formulas just typed that work on arrays."""
    typed = [each for each in every if each.cell in book.typed]
    book.typed.clear()
    arrays = [each for each in typed if "ANCHORARRAY(" in each.node.text or needs_array(each.text)]
    if arrays:
        number = metadata(book)
        for formula in arrays:
            formula.node.attrib.update({"t": "array", "ref": str(formula.fills)})
            formula.cell.set("cm", number)


def metadata(book: Book) -> str:
    """The number of the workbook's record that says "this may spill". It is added if need be."""
    root = book.ensure("sheetMetadata", "xl/metadata.xml", '<metadata xmlns="{}"/>')
    kinds, records = only(root, "metadataTypes", ORDER), only(root, "cellMetadata", ORDER)
    if kinds.find(f"*[@name='{KIND}']") is None:
        flags = dict.fromkeys(FLAGS.split(), 1)
        add(kinds, "metadataType", name=KIND, minSupportedVersion=120000, **flags)
        future = add(root, "futureMetadata", root.index(records), name=KIND, count=1)
        extension = add(add(add(future, "bk"), "extLst"), "ext", uri=EXTENSION)
        tag, settings = f"{{{DYNAMIC}}}dynamicArrayProperties", {"fDynamic": "1", "fCollapsed": "0"}
        etree.SubElement(extension, tag, settings, {"xda": DYNAMIC})
    kind = [each.get("name") for each in kinds].index(KIND) + 1
    if (record := records.find(f"*/*[@t='{kind}']")) is None:
        record = add(add(records, "bk"), "rc", t=kind, v=0)
    for each in (kinds, records):
        each.set("count", str(len(each)))
    return str(records.index(record.getparent()) + 1)


def has_room(formula: Formula, box: Box) -> bool:
    """Excel spills only into empty cells, outside tables and merged ranges."""
    if formula.fills.covers(box):
        return True
    page = formula.page
    blocks = page.merged() + [boxes.of(each.get("ref")) for each in page.linked("/table")]
    others = (cell for *place, cell in page.within(box) if not formula.fills.holds(*place))
    return not any(map(box.meets, blocks)) and not any(map(len, others))
