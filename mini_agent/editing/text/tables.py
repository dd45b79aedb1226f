"""Add and remove a table's rows, or give it a query's."""

import math
import re

from mini_agent.editing.text import figures, grids, nodes, paragraphs, quotations, runs
from mini_agent.editing.text.files import File
from mini_agent.editing.text.passages import Match
from mini_agent.errors import UserError
from mini_agent.readers.package import Node
from mini_agent.writers.content import Cell
from mini_agent.writers.table import TOTAL_LABEL, show

MERGED = "Cells are merged across rows here. Change their text, or choose a row outside them."
LINE, PADDING = 15_240, 91_440  # in EMU: a line for each point of its font, and a cell's margins


def replace_cells(file: File, match: Match) -> None:
    old, new = quotations.cells_of(match.old), quotations.cells_of(match.new)
    if len(old) != len(new):
        raise UserError(
            f"`old` has {len(old)} cells and `new` has {len(new)}. Give the same number, "
            'or use "add row" or "remove row".'
        )
    for cell, before, after in zip(match.cells or [], old, new, strict=True):
        if before != after:
            if cell is None or grids.continues(cell):
                raise UserError(f"{after!r} falls inside a merged cell. Put it in its first cell.")
            paragraphs.set_cell(file, cell, after)


def add_rows(file: File, anchor: Node, rows: list[list[str]]) -> None:
    """They look like the row that they follow, unless that is the header."""
    existing = grids.rows_of(nodes.above(anchor, "tbl"))
    model = existing[1] if anchor is existing[0] and len(existing) > 1 else anchor
    last: Node = file.added.get(anchor, anchor)
    if _is_merged_below(last):
        raise UserError(MERGED)
    for texts in rows:
        last.addnext(last := _row_like(file, model, texts))
        _resize(file, last, 1)
    file.added[anchor] = last


def _row_like(file: File, model: Node, texts: list[str]) -> Node:
    cells = grids.cells_of(model)
    if len(texts) == len(columns := grids.columns_of(model)) > len(cells):
        pairs = zip(texts, columns, strict=True)
        texts = [text for text, cell in pairs if text or cell is not None]
    if len(texts) != len(cells):
        raise _wrong_width(model, len(texts))
    row = nodes.make(model, "tr", **({} if file.is_word else {"h": model.get("h", 0)}))
    row.extend(nodes.look_of(model, "tblPrEx", "trPr"))
    nodes.drop(*nodes.every(row, "tblHeader"))
    text_for = dict(zip(cells, texts, strict=True))
    for cell in nodes.nearest(model, "tc"):
        spans = {key: value for key, value in cell.items() if key in ("gridSpan", "hMerge")}
        row.append(new := nodes.make(cell, "tc", **spans))
        new.extend(nodes.look_of(cell, "tcPr"))
        body = new if file.is_word else nodes.child(new, "txBody")
        if not file.is_word:
            nodes.child(body, "bodyPr")
        first = next(iter(grids.paragraphs_of(cell)), nodes.make(cell, "p"))
        body.append(paragraphs.like(file, first, text_for.get(cell, "")))
    file.pen.mark_row(row, "ins")
    return row


def _wrong_width(row: Node, given: int) -> UserError:
    texts = [grids.text_of(cell) for cell in grids.cells_of(row)]
    example = quotations.quoted(" | ".join(texts), 200)
    return UserError(
        f"This table's rows have {len(texts)} cells, like {example}, "
        f"but {given} were given. Give one for each, with | between typed ones."
    )


def _is_merged_below(row: Node) -> bool:
    rows = grids.rows_of(nodes.above(row, "tbl"))
    below = rows[rows.index(row) + 1 :][:1] if row in rows else []
    return any(grids.continues(cell) for each in below for cell in grids.cells_of(each))


def remove_row(file: File, row: Node) -> None:
    table, cells = nodes.above(row, "tbl"), grids.cells_of(row)
    starts_merge = any(nodes.attribute(m, "val") == "restart" for m in nodes.every(row, "vMerge"))
    is_merged = _is_merged_below(row) and (starts_merge or not file.is_word)
    if is_merged or not file.is_word and any(map(grids.continues, cells)):
        raise UserError(MERGED)
    paragraphs.check_fields(row)
    if file.pen.is_tracking:
        for paragraph in nodes.nearest(row, "p"):
            file.pen.delete(runs.runs_of(paragraph))
        for each in nodes.every(row, "tr"):
            file.pen.mark_row(each, "del")
    elif len(list(nodes.nearest(table, "tr"))) > 1:
        _resize(file, row, -1)
        paragraphs.discard(row)
    else:
        paragraphs.discard(table if file.is_word else nodes.above(row, "graphicFrame"))


def _resize(file: File, row: Node, sign: int) -> None:
    """On a slide, a table's frame is as high as its rows."""
    frame = nodes.above(row, "graphicFrame")
    if frame is None or (size := frame.find("{*}xfrm/{*}ext")) is None:
        return
    size.set("cy", str(max(int(size.get("cy")) + sign * int(row.get("h", 0)), 0)))
    top = int(frame.find("{*}xfrm/{*}off").get("y"))
    room = int(nodes.attribute(file.root.find("{*}sldSz"), "cy") or 2**40) - top
    if sign > 0 and int(size.get("cy")) > room:
        rows = nodes.every(frame, "tr")
        points = max(int(each.get("sz", 1800)) for each in nodes.every(row, "rPr") or [row]) / 100
        least = int(points * LINE) + PADDING
        if len(rows) * least > room:
            raise UserError(
                f"The table would run off the slide, which has room for {room // least} rows. "
                "Give it fewer."
            )
        for each in rows:
            each.set("h", str(room // len(rows)))
        size.set("cy", str(room // len(rows) * len(rows)))


def as_text(table: Node, rows: list[list[Cell]]) -> list[list[str]]:
    """A query's rows, without their header, in the formats of the table's columns."""
    old = [list(map(grids.text_of, grids.cells_of(row))) for row in grids.rows_of(table)[1:]]
    old = [row for row in old if rows and len(row) == len(rows[0])]
    columns = enumerate(zip(*rows, strict=True))
    shown = [figures.written(list(cells), [row[n] for row in old]) for n, cells in columns]
    return [list(row) for row in zip(*shown, strict=True)]


def refresh(file: File, table: Node, rows: list[list[Cell]]) -> list[list[str]]:
    """Returns what the table now says."""
    (head, *body), (names, *new) = grids.rows_of(table), rows
    for row in (head, *body):
        if any(map(grids.continues, grids.cells_of(row))):
            raise UserError("This table has cells merged across rows. Replace its figures as text.")
    if len(names) != len(grids.cells_of(head)):
        raise _wrong_width(head, len(names))
    total = (
        [body.pop()]
        if len(body) > 1 and _is_total(grids.text_of(body[-1].find(".//{*}tc")))
        else []
    )
    if total and not _is_total(new[-1][0]):
        new.append(_totals(total[0], body, new))
    texts = as_text(table, new)
    count = len(texts) - len(total)
    if count > len(body):
        add_rows(file, (body or [head])[-1], texts[len(body) : count])
    for row in body[count:]:
        remove_row(file, row)
    header = [
        heading(grids.text_of(c), n) for c, n in zip(grids.cells_of(head), names, strict=True)
    ]
    kept = [*zip(body, texts[:count], strict=False), *zip(total, texts[count:], strict=True)]
    for row, line in [(head, header), *kept]:
        if len(line) != len(grids.cells_of(row)):
            raise _wrong_width(row, len(line))
        for cell, text in zip(grids.cells_of(row), line, strict=True):
            paragraphs.set_cell(file, cell, text)
    return [header, *texts]


def heading(old: str, name: Cell) -> str:
    """ "Revenue ($)" stays for a column named revenue, and for one with no name, like sum(x)."""
    new = show(name)
    words = [set(re.findall(r"[^\W_]+", text.lower())) for text in (new, old)]
    return old if old and (words[0] <= words[1] or re.search(r"^\w+\(.*\)", new)) else new


def _is_total(label: Cell) -> bool:
    return isinstance(label, str) and bool(TOTAL_LABEL.fullmatch(label))


def _totals(total: Node, body: list[Node], new: list[list[Cell]]) -> list[Cell]:
    """A column is added up only if its old total was the sum of its old figures."""
    old = [list(map(grids.text_of, grids.cells_of(row))) for row in (total, *body)]
    if wrong := [row for row in (total, *body) if len(grids.cells_of(row)) != len(new[0])]:
        raise _wrong_width(wrong[0], len(new[0]))
    cells: list[Cell] = []
    for (stated, *above), column in zip(
        zip(*old, strict=True), zip(*new, strict=True), strict=True
    ):
        before = sum(figures.amount(text) or 0 for text in above)
        if not re.search(r"\d", stated):
            cells.append(stated)
        elif math.isclose(figures.amount(stated) or 0, before, rel_tol=0.002) and not any(
            isinstance(cell, str) for cell in column
        ):
            cells.append(math.fsum(cell or 0 for cell in column))
        else:
            raise UserError(
                f"The table's last row has {stated}, which cannot be renewed by adding up. End "
                f"the query with that row: UNION ALL SELECT '{old[0][0]}', ..."
            )
    return cells
