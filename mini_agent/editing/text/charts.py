"""Give a chart new figures: the copy that it draws from, and the workbook behind it."""

from copy import deepcopy

from mini_agent.editing.sheets.book import serial
from mini_agent.editing.text import chart_data, nodes, tables
from mini_agent.editing.text.files import File, Story
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, add, add_in_order, name_of
from mini_agent.tables.display import as_date
from mini_agent.writers.content import Cell
from mini_agent.writers.table import show

ORDER = """idx order tx spPr invertIfNegative pictureOptions marker explosion dPt dLbls trendline
    errBars cat val xVal yVal"""
UNSUPPORTED = {"bubbleSize": "bubble sizes", "lvl[2]": "categories on several levels"}


def refresh(file: File, story: Story, rows: list[list[Cell]]) -> list[list[str]]:
    """The first column has the categories, and each other is a series. Returns what it shows."""
    root, (names, *body) = story.root, rows
    _check(root, rows)
    old = nodes.every(root, "ser")  # with those that a filter hides
    sources = [each.text or "" for s in old for each in s.iterfind("*/*/{*}f")]
    sources += [each.text or "" for s in old for each in nodes.every(s, "sqref")]
    _drop_old_data(file, root)
    series = _resized(root, len(names) - 1)
    old_names = ["", *(each.findtext("{*}tx//{*}v") or "" for each in series)]
    header = [tables.heading(*pair) for pair in zip(old_names, names, strict=True)]
    cells = chart_data.write(file, story.part, sources, [list(header), *body])
    labels = _labels(root, [row[0] for row in body])
    for column, each in enumerate(series, 1):
        across, up = (
            ("xVal", "yVal") if name_of(each.getparent()) == "scatterChart" else ("cat", "val")
        )
        _store(each, "tx", [header[column]], cells(column, 0, 0))
        _store(each, across, labels, cells(0, 1, len(body)))
        _store(each, up, [row[column] for row in body], cells(column, 1, len(body)))
        for point in nodes.every(each, "dPt", "dLbl"):
            if int(point.find("{*}idx").get("val")) >= len(body):
                nodes.drop(point)
    _free_axis(file, root, [cell for row in body for cell in row[1:] if isinstance(cell, float)])
    return [header, *([show(cell) for cell in row] for row in body)]


def _drop_old_data(file: File, root: Node) -> None:
    """Hidden series, and labels that were typed or taken from other cells, are of old figures."""
    typed = root.findall(".//{*}dLbl/{*}tx")
    if typed or nodes.every(root, "datalabelsRange"):
        file.warnings.append("The chart's typed labels were of the old figures, and are gone.")
    stale = ("datalabelsRange", "showDataLabelsRange", "dlblFieldTable")
    hidden = [each for each in nodes.every(root, "*") if name_of(each).startswith("filtered")]
    nodes.drop(*typed, *hidden, *nodes.every(root, *stale))
    nodes.drop(*(each for each in nodes.every(root, "ext") if each.get("uri") and not len(each)))


def _series(root: Node) -> list[Node]:
    return list(root.iterfind("{*}chart/{*}plotArea/*/{*}ser"))


def _check(root: Node, rows: list[list[Cell]]) -> None:
    for path, what in UNSUPPORTED.items():
        if root.find(f".//{{*}}{path}") is not None:
            raise UserError(f"This chart has {what}, which cannot be refreshed. Tell the user.")
    if not _series(root):
        raise UserError("This chart has no series whose look the figures could take.")
    texts = [cell for row in rows[1:] for cell in row[1:] if isinstance(cell, str)]
    if texts or len(rows[0]) < 2:
        found = f", not text like {texts[0]!r}" if texts else ""
        raise UserError(
            f"A chart needs labels in the first column, then columns of numbers{found}."
        )


def _resized(root: Node, count: int) -> list[Node]:
    series = _series(root)
    if len(series) != count and len({each.getparent() for each in series}) > 1:
        names = [each.findtext("{*}tx//{*}v") for each in series]
        raise UserError(
            f"This chart is of two kinds. Give the labels, then a column for each of {names}."
        )
    nodes.drop(*series[count:])
    while len(series) < count:
        series[-1].addnext(new := deepcopy(series[-1]))
        # With no colour of its own, it takes the theme's next one.
        fills = [*new.findall("{*}spPr//{*}solidFill"), *new.findall("{*}marker/{*}spPr")]
        nodes.drop(*fills, *nodes.every(new, "dPt", "dLbl", "extLst", "trendline"))
        for name in ("{*}idx", "{*}order"):
            new.find(name).set("val", str(max(int(s.find(name).get("val")) for s in series) + 1))
        series.append(new)
    return series[:count]


def _labels(root: Node, labels: list[Cell]) -> list[Cell]:
    """An axis of dates or numbers stays one."""
    are_numbers = all(isinstance(label, float) for label in labels)
    is_dated = bool(nodes.every(root, "dateAx"))
    was_numeric = root.find(".//{*}cat/{*}numRef") is not None or nodes.every(root, "xVal")
    if (is_dated or was_numeric) and all(dates := [as_date(label) for label in labels]):
        is_1904 = nodes.attribute(root.find("{*}date1904"), "val") in ("1", "true")
        return [serial(date, is_1904) for date in dates if date]
    if is_dated and not are_numbers:
        raise UserError("This chart's axis has dates. Give the first column like 2026-11-01.")
    return labels if are_numbers and was_numeric else [show(label) for label in labels]


def _store(series: Node, name: str, values: list[Cell], reference: str) -> None:
    if (holder := series.find(f"{{*}}{name}")) is None:
        holder = add_in_order(series, name, ORDER)
    format = holder.findtext(".//{*}formatCode") or "General"
    kind = "str" if any(isinstance(value, str) for value in values) else "num"
    holder.clear()
    if reference:
        add(source := add(holder, f"{kind}Ref"), "f").text = reference
        cache = add(source, f"{kind}Cache")
    elif name == "tx":
        add(holder, "v").text = show(values[0])
        return
    else:
        cache = add(holder, f"{kind}Lit")
    if kind == "num":
        add(cache, "formatCode").text = format
    add(cache, "ptCount", val=len(values))
    for index, value in enumerate(values):
        if value is not None:
            add(add(cache, "pt", idx=index), "v").text = show(value)


def _free_axis(file: File, root: Node, numbers: list[float]) -> None:
    axes = nodes.every(root, "valAx")
    for name, sign in (("max", 1), ("min", -1)):
        for limit in axes[0].findall(f"{{*}}scaling/{{*}}{name}") if len(axes) == 1 else []:
            if any(sign * number > sign * float(limit.get("val")) for number in numbers):
                nodes.drop(limit)
                file.warnings.append(
                    "The chart's axis ended short of these figures. It is now automatic."
                )
