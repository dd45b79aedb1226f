"""How a change is made: outright, or as a revision that Word's user can accept or reject."""

from collections.abc import Iterator
from datetime import UTC, datetime

from mini_agent.editing.text import nodes, runs
from mini_agent.readers.package import Node, name_of

AUTHOR = "mini-agent"
DELETED = {"t": "delText", "instrText": "delInstrText"}
INSERTIONS = ("ins", "moveTo")


class Pen:
    def __init__(self, is_tracking: bool, ids: Iterator[int]) -> None:
        self.is_tracking, self.ids = is_tracking, ids

    def signed(self, like: Node, name: str) -> Node:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return nodes.make(like, name, id=next(self.ids), author=AUTHOR, date=now)

    def inserted(self, new: list[Node]) -> list[Node]:
        """Runs, ready to be put in a paragraph."""
        if not self.is_tracking or not new:
            return new
        revision = self.signed(new[0], "ins")
        revision.extend(new)
        return [revision]

    def insert(self, new: list[Node], beside: Node, is_after: bool = True) -> None:
        if self.is_tracking and name_of(beside.getparent()) in INSERTIONS:
            beside = self._split(beside, is_after)
        at = beside.getparent().index(beside) + is_after
        beside.getparent()[at:at] = self.inserted(new)

    def _split(self, run: Node, is_after: bool) -> Node:
        """One insertion cannot lie inside another, so the earlier one is cut in two."""
        first = run.getparent()
        if (rest := run.getnext() if is_after else run) is not None:
            runs.split_before(rest)
            if rest.getparent() is not first:
                rest.getparent().set(nodes.tag_like(first, "id"), str(next(self.ids)))
        return run.getparent()

    def delete(self, gone: list[Node]) -> None:
        revision = None
        for run in gone:
            parent = run.getparent()
            if not self.is_tracking:
                parent.remove(run)
                if not len(parent) and name_of(parent) in ("hyperlink", "fldSimple", *INSERTIONS):
                    nodes.drop(parent)
                continue
            if revision is None or run.getprevious() is not revision:
                run.addprevious(revision := self.signed(run, "del"))
            revision.append(run)
            for node in run:
                if name_of(node) in DELETED:
                    node.tag = nodes.tag_like(node, DELETED[name_of(node)])

    def mark_paragraph(self, paragraph: Node, kind: str) -> None:
        """Track the break at a paragraph's end, as `ins` or `del`."""
        if not self.is_tracking:
            return
        settings = nodes.child(paragraph, "pPr")
        at = sum(name_of(each) not in ("sectPr", "pPrChange") for each in settings)
        look = nodes.child(settings, "rPr", at)
        if look.find(f"{{*}}{kind}") is None:
            look.insert(len(look.findall("{*}ins")), self.signed(paragraph, kind))

    def mark_row(self, row: Node, kind: str) -> None:
        if not self.is_tracking:
            return
        settings = nodes.child(row, "trPr", len(row.findall("{*}tblPrEx")))
        settings.insert(
            len(settings) - len(settings.findall("{*}trPrChange")), self.signed(row, kind)
        )
        for paragraph in nodes.nearest(row, "p"):
            self.mark_paragraph(paragraph, kind)
