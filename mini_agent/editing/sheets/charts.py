"""Add a chart, and keep up to date the copy of its figures that each chart holds."""

import io
import re
from zipfile import ZipFile

from lxml import etree
from xlsxwriter import Workbook

from mini_agent.editing.sheets import reach
from mini_agent.editing.sheets.book import SHEET_ORDER, Book, Page
from mini_agent.editing.sheets.boxes import Box
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, add, add_in_order, links_in, name_of, only
from mini_agent.readers.sheets import show
from mini_agent.writers import table, xlsx

MAX_POINTS = 200_000
DRAWING = b'<xdr:wsDr xmlns:xdr="%s"/>'


def every(book: Book) -> list[Node]:
    parts = (name for name in book.package.names if re.search(r"/charts/chart[^/]*\.xml$", name))
    return [book.package.tree(each) for each in parts]


def refresh(book: Book) -> None:
    """Excel reads the cells, but a preview draws the copy."""
    names = reach.Names(book)
    for formula in [each for chart in every(book) for each in chart.iter("{*}f")]:
        reference = formula.getparent()
        text = names.written_out((formula.text or "").removeprefix("[0]!"), "", 0, 0)
        ranges = reach.ranges_in(text, book, None)
        is_known = not reach.ANYWHERE.search(text) and "#REF!" not in text
        is_small = sum(box.height * box.width for _, box in ranges) <= MAX_POINTS
        is_changed = any(a is b and x.meets(y) for a, x in ranges for b, y in book.changed)
        if is_changed and is_known and is_small and name_of(reference) in ("numRef", "strRef"):
            _refill(reference, ranges)
        elif is_changed or not is_known and book.has_lost:
            for point in list(reference.iter("{*}pt")):
                point.getparent().remove(point)


def drop_lost_series(book: Book) -> None:
    """A series goes with its figures."""
    for series in [each for chart in every(book) for each in chart.iter("{*}ser")]:
        figures = series.findtext("{*}val/*/{*}f") or series.findtext("{*}yVal/*/{*}f") or ""
        if figures.endswith("#REF!"):
            series.getparent().remove(series)


def _refill(reference: Node, ranges: list[reach.Range]) -> None:
    kind = name_of(reference).removesuffix("Ref")
    values = [page.value(page.in_row(r).get(c)) for page, box in ranges for r, c in box.places()]
    points = {
        str(place): show(value) if kind == "str" else repr(value).removesuffix(".0")
        for place, value in enumerate(values)
        if value is not None and (kind == "str" or isinstance(value, float))
    }
    cache = only(reference, f"{kind}Cache", f"f {kind}Cache")
    only(cache, "ptCount", "formatCode ptCount").set("val", str(len(values)))
    old = cache.findall("{*}pt")
    if {each.get("idx"): each.findtext("{*}v") for each in old} != points:
        at = cache.index(cache.find("{*}ptCount")) + 1
        for each in old:
            cache.remove(each)
        for place, text in reversed(points.items()):
            add(add(cache, "pt", at, idx=place), "v").text = text


def occupied(page: Page) -> list[Box]:
    """Where charts and pictures stand."""
    found = []
    for anchor in (each for drawing in page.linked("/drawing") for each in drawing):
        rows, columns = (
            [int(n.text) for n in anchor.iterfind(f"*/{{*}}{t}")] for t in ("row", "col")
        )
        if rows:  # with one corner, only its size is known, and 20 rows is a guess
            far = (rows[1], columns[1]) if rows[1:] else (rows[0] + 20, columns[0] + 7)
            found.append(Box(rows[0], columns[0], *far))
    return found


def create(page: Page, areas: list[Box], kind: str, title: str, format: str) -> Box:
    """The first row names the series, and the first column labels them. It goes below all else."""
    book, package = page.book, page.book.package
    if "purl.oclc.org" in book.relations:
        raise UserError("This workbook is in the Strict format. For a chart, ask for a plain xlsx.")
    columns = [
        box._replace(left=n, right=n) for box in areas for n in range(box.left, box.right + 1)
    ]
    height = areas[0].height
    if len(columns) < 2 or height < 2 or any(box.height != height for box in areas):
        raise UserError('A chart needs labels and figures under a header, as in "A1:A7,D1:D7".')
    if kind == "pie" and len(columns) > 2:
        raise UserError('A pie shows one column of figures. Name only that: "A1:A7,D1:D7".')
    top = max(box.bottom for box in [page.extent(), *occupied(page)]) + 2
    made = ZipFile(io.BytesIO(_scratch(page.name, columns, kind, title, format, top)))
    chart = package.create(
        "xl/charts/chart{}.xml", made.read("xl/charts/chart1.xml"), "drawingml.chart"
    )
    (anchor,) = etree.fromstring(made.read("xl/drawings/drawing1.xml"))
    if not package.links(page.part, "/drawing"):
        empty = DRAWING % etree.QName(anchor).namespace.encode()
        part = package.create("xl/drawings/drawing{}.xml", empty, "drawing")
        key = package.link(page.part, part, f"{book.relations}/drawing")
        add_in_order(page.root, "drawing", SHEET_ORDER).set(f"{{{book.relations}}}id", key)
    (part,) = package.links(page.part, "/drawing").values()
    key = package.link(part, chart, f"{book.relations}/chart")
    anchor.find(".//{*}chart").set(f"{{{book.relations}}}id", key)
    number = max([1, *(int(each.get("id")) for each in package.tree(part).iter("{*}cNvPr"))]) + 1
    anchor.find(".//{*}cNvPr").attrib.update({"id": str(number), "name": f"Chart {number}"})
    _keep_its_size(anchor)
    package.tree(part).append(anchor)
    book.changed += [(page, box) for box in areas]
    return Box(top, 0, top, 0)


def title_of(chart: Node) -> str:
    texts = chart.xpath("*/*[local-name()='title']//*[local-name()='t' or local-name()='v']/text()")
    return "".join(texts)


def delete(page: Page, which: int | str | None) -> str:
    """By its number or title. Returns the title."""
    package, found = page.book.package, []
    for drawing in package.links(page.part, "/drawing").values():
        parts = package.links(drawing, ("/chart", "/chartEx"))
        for node in package.tree(drawing).iter("{*}chart"):
            found += [(drawing, node, title_of(package.tree(parts[key]))) for key in links_in(node)]
    chosen = [each for n, each in enumerate(found, 1) if which in (None, n, str(n), each[2])]
    if not found:
        raise UserError(f"The sheet {page.name!r} has no chart.")
    if len(chosen) != 1:
        titles = {number: each[2] for number, each in enumerate(found, 1)}
        raise UserError(f"Give `chart` as the number of one of these: {titles}.")
    ((drawing, node, title),) = chosen
    while name_of(node.getparent()) not in ("wsDr", "grpSp"):  # the rest of a group stays
        node = node.getparent()
    node.getparent().remove(node)
    package.prune(drawing, "/chart", "/chartEx")
    page.book.has_lost = True
    return title


def _keep_its_size(anchor: Node) -> None:
    """XlsxWriter gives two corners, which would stretch it over wide columns."""
    anchor.remove(anchor.find("{*}to"))
    add(anchor, "ext", 1, cx=5_400_000, cy=3_000_000)
    anchor.tag = anchor.tag.replace("twoCell", "oneCell")


def _scratch(sheet: str, columns: list[Box], kind: str, title: str, format: str, top: int) -> bytes:
    """A workbook with nothing but the chart, for its XML."""
    with Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        text = re.sub("^=", "\u200b=", table.clean(title))  # or it is taken for a reference
        chart = xlsx.add_chart(book, kind, sheet, columns, format or "General", text)
        book.add_worksheet(sheet).insert_chart(top, 0, chart)
    return data.getvalue()
