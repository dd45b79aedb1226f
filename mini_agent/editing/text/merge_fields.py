"""Word's own fields in a mail merge. Each is worked out as Word would, or else refused."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from mini_agent.editing.text import figures, nodes, runs
from mini_agent.editing.text.files import Story
from mini_agent.errors import UserError
from mini_agent.readers.docx import CHARACTERS
from mini_agent.readers.package import Node, name_of
from mini_agent.tables import display
from mini_agent.tables.display import as_date

INNER = "\ufffc"  # stands in a field's code for a field inside it
ARGUMENT = r'(?:["“]((?:\\.|[^"”\\])*)["”]|([^\s"“\\]+))'
OPERAND = r'(?:["“]([^"”]*)["”]|([^\s"“<>=]+))'
MERGE_FIELD = re.compile(rf"(?i)\s*MERGEFIELD\s*{ARGUMENT}(.*)", re.DOTALL)
CONDITION = re.compile(
    rf"(?i)\s*IF\s*{OPERAND}\s*(<>|<=|>=|=|<|>)\s*{OPERAND}\s*{ARGUMENT}?\s*{ARGUMENT}?"
    r"(?:\s*\\\*\s*(?:MERGE|CHAR)FORMAT)*\s*"
)
SIGNS: dict[str, Callable[[Any, Any], bool]]
SIGNS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le}
SIGNS |= {">": operator.gt, ">=": operator.ge}
REFUSED = {
    "NEXT": "Each row makes a file of its own, so use a template for one recipient",
    "NEXTIF": "Each row makes a file of its own, so use a template for one recipient",
    "SKIPIF": "Take it out, and leave those rows out with WHERE",
}
FIX = "Put {{a column}} in its place, and work that out in the query"
REFUSED |= dict.fromkeys(("ADDRESSBLOCK", "GREETINGLINE", "MERGEREC", "MERGESEQ"), FIX)
REFUSED |= dict.fromkeys(("MERGEBARCODE", "ASK", "FILLIN"), FIX)
OF_A_MERGE = re.compile(rf"(?i)MERGEFIELD|\{{\{{|{'|'.join(REFUSED)}")
CASES: dict[str, Callable[[str], str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "caps": lambda text: re.sub(r"(?<![\w'’])\w", lambda first: first[0].upper(), text.lower()),
    "firstcap": lambda text: text[:1].upper() + text[1:],
    "mergeformat": str,
    "charformat": str,
}
Pieces = list[tuple[str, Node]]  # text, and the run whose look it takes


@dataclass(eq=False)
class Field:
    parts: list[Node] = field(default_factory=list)  # all of its runs
    code: str = ""
    origins: list[Any] = field(default_factory=list)  # each character's run, or its Field
    results: list["Field"] | None = None  # the fields in its result, once its code has ended
    shown: Node = None  # the first run of its result

    @property
    def kind(self) -> str:
        return str(re.findall(r"[A-Za-z]+|\S|$", self.code)[0]).upper()

    @property
    def inner(self) -> list["Field"]:
        return [each for each in self.origins if isinstance(each, Field)]

    @property
    def is_of_a_merge(self) -> bool:
        is_own = self.kind == "MERGEFIELD" or self.kind in REFUSED
        is_own = is_own or self.kind == "IF" and "{{" in self.code
        return is_own or any(each.is_of_a_merge for each in self.inner)

    def refusal(self, why: str = "") -> UserError:
        fix = REFUSED.get(self.kind, FIX)
        return UserError(f"The template's {self.kind} field cannot be worked out{why}. {fix}.")


def fill(story: Story, value: Callable[[str], str]) -> None:
    simple = nodes.every(story.root, "fldSimple")
    codes = [node.text or "" for node in nodes.every(story.root, "instrText")]
    if OF_A_MERGE.search("".join(codes + [nodes.attribute(node, "instr") for node in simple])):
        for node in simple:
            _spell_out(node)
        _replace(list(_fields(story)), value)


def _spell_out(simple: Node) -> None:
    """A field's short form becomes the long one, so that there is only one to read."""
    begin, separate, end = (
        nodes.make(simple, "fldChar", fldCharType=kind) for kind in ("begin", "separate", "end")
    )
    runs.set_text(code := nodes.make(simple, "instrText"), nodes.attribute(simple, "instr"))
    made = []
    for content in (begin, code, separate, end):
        made.append(run := nodes.make(simple, "r"))
        run.extend([*(nodes.look_of(simple[0], "rPr") if len(simple) else []), content])
    for node in [*made[:3], *simple, made[3]]:
        simple.addprevious(node)
    nodes.drop(simple)


def _fields(story: Story) -> Iterator[Field]:
    """The outermost ones."""
    for mark in nodes.every(story.root, "fldChar"):
        runs.isolate(mark)
    opened: list[Field] = []
    for run in (run for paragraph in story.paragraphs() for run in runs.runs_of(paragraph)):
        mark = nodes.attribute(run.find("{*}fldChar"), "fldCharType")
        if mark == "begin":
            opened.append(Field())
        if not opened:
            continue
        for each in opened:
            each.parts.append(run)
        last = opened[-1]
        if mark == "separate":
            last.results = []
        elif mark == "end":
            opened.pop()
            if not opened:
                yield last
            elif (results := opened[-1].results) is not None:
                results.append(last)
            else:
                opened[-1].code += INNER
                opened[-1].origins.append(last)
        elif last.results is None:
            text = "".join(map(_code_of, run))
            last.code += text
            last.origins += [run] * len(text)
        elif last.shown is None:
            last.shown = run


def _code_of(node: Node) -> str:
    if name_of(node) in ("instrText", "t"):
        return node.text or ""
    return CHARACTERS.get(name_of(node), "")


def _replace(fields: list[Field], value: Callable[[str], str], is_code: bool = False) -> None:
    for each in fields:
        if each.kind == "HYPERLINK":
            _replace(each.inner, value, is_code=True)
        if each.kind == "HYPERLINK" or not each.is_of_a_merge:
            _replace(each.results or [], value)
            continue
        paragraph = nodes.above(each.parts[0], "p")
        if nodes.above(each.parts[-1], "p") is not paragraph:
            raise each.refusal(", as it runs over several paragraphs")
        for text, like in _worked_out(each, value):
            for run in runs.new_runs(paragraph, text, nodes.look_of(like, "rPr")):
                each.parts[0].addprevious(run)
                for node in nodes.every(run, "t") if is_code else []:
                    node.tag = nodes.tag_like(node, "instrText")
        nodes.drop(*each.parts)


def _worked_out(field: Field, value: Callable[[str], str]) -> Pieces:
    if not field.inner and (found := MERGE_FIELD.fullmatch(field.code)):
        has_own_look = field.shown is not None and "charformat" not in found[3].lower()
        like = field.shown if has_own_look else field.origins[field.code.upper().index("M")]
        return [(_switched(value(found[1] or found[2] or ""), found[3]), like)]
    if "{{" in field.code or not (found := CONDITION.fullmatch(field.code)):
        raise field.refusal()

    def argument(group: int) -> Pieces:
        start, end = max(found.span(group), found.span(group + 1))  # with quotes, or without
        pieces: Pieces = []
        for origin, places in groupby(range(start, end), field.origins.__getitem__):
            if isinstance(origin, Field):
                pieces += _worked_out(origin, value)
            else:
                text = "".join(field.code[place] for place in places)
                pieces.append((re.sub(r'\\(["\\])', r"\1", text), origin))
        return pieces

    left, right = (_joined(argument(group)) for group in (1, 4))
    if found[3] not in ("=", "<>") and any(as_date(_behind(each)) for each in (left, right)):
        raise field.refusal(", as it would put dates in the order of their text")
    return argument(6 if _holds(left, found[3], right) else 8)


def _joined(pieces: Pieces) -> str:
    return pieces[0][0] if len(pieces) == 1 else "".join(text for text, _ in pieces)


def _holds(left: str, sign: str, right: str) -> bool:
    numbers = _number(left), _number(right)
    if None not in numbers:
        return bool(SIGNS[sign](*numbers))
    if sign in ("=", "<>"):  # the right side may have ? and *
        return fnmatchcase(left, right.replace("[", "[[]")) == (sign == "=")
    return bool(SIGNS[sign](left, right))


def _behind(text: str) -> Any:
    return getattr(text, "value", text)


def _number(text: str) -> float | None:
    if isinstance(value := _behind(text), int | float):
        return float(f"{value:.15g}")
    if text.isascii() and text.isdigit():
        return float(text)
    return figures.amount(text)


def _switched(text: str, switches: str) -> str:
    """A field may give a format for numbers or dates, a case, and text to go before and after."""
    given = [
        (switch.lower(), re.sub(r'\\(["\\])', r"\1", quoted) or bare)
        for switch, quoted, bare in re.findall(rf"\\([#@*bfBF])\s*{ARGUMENT}", switches)
    ]
    for switch, argument in sorted(given, key=lambda each: "#@*bf".index(each[0])):
        if switch == "*" and argument.lower() not in CASES:
            raise UserError(f"The template's switch \\* {argument} is not supported. {FIX}.")
        if not text:
            continue
        if switch == "#" and (number := _number(text)) is not None:
            is_percent = "%" in text and "%" in argument
            text = display.word_number(number * 100 if is_percent else number, argument)
        elif switch == "@" and (moment := as_date(_behind(text))):
            text = display.word_date(moment, argument)
        elif switch == "@" and re.search(r"\d", text):
            advice = "Choose it in the query, as with date__day_first"
            raise UserError(f"{text!r} is no sure date, so \\@ cannot format it. {advice}.")
        elif switch == "*" and CASES[argument.lower()] is not str:
            text = CASES[argument.lower()](text)
        elif switch in "bf":
            text = argument + text if switch == "b" else text + argument
    return text
