"""How cells look. A cell holds only a number, its place in the workbook's list of styles."""

import re
from copy import deepcopy

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS
from PIL import ImageColor

from mini_agent.editing.sheets.book import Book
from mini_agent.errors import UserError
from mini_agent.readers.package import Node, add, add_in_order, only
from mini_agent.writers import number_formats, table

ORDER = "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs"
FONT_ORDER = "b i strike condense extend outline shadow u vertAlign sz color"
MARKS = {"bold": "b", "italic": "i", "underline": "u", "strike": "strike"}
ALIGNMENTS = {word: ("horizontal", word) for word in ("left", "center", "right")}
ALIGNMENTS |= {"wrap": ("wrapText", "1")}
WORDS = f"{', '.join([*MARKS, *ALIGNMENTS])}, plain, border, size=14, width=20, red, fill=#FFF2CC"
DEFAULT = (
    '<styleSheet xmlns="{}"><fonts><font/></fonts><fills><fill><patternFill/></fill><fill>'
    '<patternFill patternType="gray125"/></fill></fills><borders><border/></borders>'
    "<cellXfs><xf/></cellXfs></styleSheet>"
)


def parsed(style: str) -> dict[str, str]:
    """ "bold red fill=yellow" as a table. A colour by itself is the text's."""
    found = {}
    for word in re.findall(r"[^\s,]+", style.lower()):
        name, _, value = word.replace(":", "=").partition("=")
        if name in (*MARKS, *ALIGNMENTS, "plain", "border") and value in ("", "true", "1"):
            found[name] = ""
        elif name == "align" and value in ALIGNMENTS:
            found[value] = ""
        elif name in ("size", "width") and re.fullmatch(r"[1-9]\d?(\.\d+)?", value):
            found[name] = value
        else:
            try:
                if value and name not in ("fill", "color", "colour", "font", "text"):
                    raise ValueError(name)
                red, green, blue = ImageColor.getrgb(value or name)[:3]
            except ValueError:
                raise UserError(f"{word!r} is no style. Use words such as: {WORDS}.") from None
            found["fill" if name == "fill" else "color"] = f"FF{red:02X}{green:02X}{blue:02X}"
    return found


class Styles:
    def __init__(self, book: Book) -> None:
        self.book, self.made = book, dict[tuple[str, str, str], str]()

    @property
    def root(self) -> Node:
        return self.book.ensure("styles", "xl/styles.xml", DEFAULT)

    def format_of(self, cell: Node) -> str:
        key = self._copy("cellXfs", cell.get("s", "0")).get("numFmtId", "0")
        own = self.root.find(f"{{*}}numFmts/*[@numFmtId='{key}']")
        is_local_date = int(key) in (*range(27, 37), *range(50, 59))  # those of East Asia
        built_in = BUILTIN_FORMATS.get(int(key), "yyyy-mm-dd" if is_local_date else "General")
        return str(built_in if own is None else own.get("formatCode"))

    def apply(self, cell: Node, style: str = "", format: str = "") -> None:
        if (key := (cell.get("s", "0"), style, format)) not in self.made:
            self.made[key] = self._derived(key[0], parsed(style), format)
        cell.set("s", self.made[key])
        self.book.redrawn.add(cell)

    def scale_of(self, cell: Node) -> float:
        """How wide its digits are, against those by which columns are measured."""
        font = self._copy("fonts", self._copy("cellXfs", cell.get("s", "0")).get("fontId", "0"))
        own, usual = (
            float((each.xpath("*[local-name()='sz']/@val") or [11])[0])
            for each in (font, self._copy("fonts", "0"))
        )
        return own / usual * (1 if font.find("{*}b") is None else 1.1)

    def for_a_rule(self, style: str, format: str) -> str:
        """A conditional format holds only what differs."""
        words, node = parsed(style), add(only(self.root, "dxfs", ORDER), "dxf")
        if fixed := sorted(words.keys() & {*ALIGNMENTS, "size", "plain"}):
            raise UserError(f"Excel cannot make {fixed[0]!r} conditional. Give it without `when`.")
        _set_font(add(node, "font"), words)
        if format:
            add(node, "numFmt", numFmtId=self._number(format), formatCode=table.clean(format))
        if "fill" in words:
            add(add(add(node, "fill"), "patternFill"), "bgColor", rgb=words["fill"])
        if "border" in words:
            _set_border(add(node, "border"))
        return self._listed("dxfs", node)

    def _derived(self, old: str, words: dict[str, str], format: str) -> str:
        style = self._copy("cellXfs", old)
        changes = {"numFmtId": self._number(format), "applyNumberFormat": "1"} if format else {}
        if words.keys() & {*MARKS, "plain", "size", "color"}:
            _set_font(font := self._copy("fonts", style.get("fontId", "0")), words)
            changes |= {"fontId": self._listed("fonts", font), "applyFont": "1"}
        if "fill" in words:
            fill = add(only(self.root, "fills", ORDER), "fill")
            add(add(fill, "patternFill", patternType="solid"), "fgColor", rgb=words["fill"])
            changes |= {"fillId": self._listed("fills", fill), "applyFill": "1"}
        if "border" in words:
            _set_border(border := add(only(self.root, "borders", ORDER), "border"))
            changes |= {"borderId": self._listed("borders", border), "applyBorder": "1"}
        for word in (each for each in words if each in ALIGNMENTS):
            only(style, "alignment", "alignment").set(*ALIGNMENTS[word])
            changes["applyAlignment"] = "1"
        style.attrib.update(changes)
        return self._listed("cellXfs", style)

    def _copy(self, kind: str, place: str) -> Node:
        entries = self.root.find(f"{{*}}{kind}")
        return deepcopy(entries[int(place) if int(place) < len(entries) else 0])

    def _listed(self, kind: str, node: Node) -> str:
        """Its place in that list, to which it is added unless it has a twin there."""
        entries = only(self.root, kind, ORDER)
        entries.append(node)
        texts = [etree.tostring(each, with_tail=False) for each in entries]
        if (place := texts.index(texts[-1])) < len(entries) - 1:
            entries.remove(node)
        entries.set("count", str(len(entries)))
        return str(place)

    def _number(self, format: str) -> str:
        number_formats.check(format)
        entries = only(self.root, "numFmts", ORDER)
        known = {each.get("formatCode"): each.get("numFmtId") for each in entries}
        if (format := table.clean(format)) not in known:
            known[format] = str(max([163, *(int(each.get("numFmtId")) for each in entries)]) + 1)
            add(entries, "numFmt", numFmtId=known[format], formatCode=format)
            entries.set("count", str(len(entries)))
        return str(known[format])


def _set_border(border: Node) -> None:
    for side in ("left", "right", "top", "bottom"):
        add(border, side, style="thin")


def _set_font(font: Node, words: dict[str, str]) -> None:
    wanted: dict[str, dict[str, str]] = {MARKS[word]: {} for word in words if word in MARKS}
    wanted |= {"sz": {"val": words["size"]}} if "size" in words else {}
    wanted |= {"color": {"rgb": words["color"]}} if "color" in words else {}
    for tag in [*wanted, *(MARKS.values() if "plain" in words else [])]:
        for old in font.findall(f"{{*}}{tag}"):
            font.remove(old)
    for tag, attributes in wanted.items():
        add_in_order(font, tag, FONT_ORDER).attrib.update(attributes)
