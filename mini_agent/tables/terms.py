"""A query as nested terms: just enough of its grammar to tell what is done with each name."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

NAME = r'"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|(?:\w|[^\0-\x7f])+'
TOKEN = re.compile(
    r"(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|'(?:[^']|'')*'"
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w)"
    rf"|(?:(?:{NAME})\.)*(?P<name>{NAME}|(?<=\.)\*)|\|\||[<>=!]+|\S",
    re.DOTALL,
)
CLAUSES = "select from where on using group order partition having limit when then else with values"
KEYWORDS = f"""{CLAUSES} all and as asc between by case collate cross desc distinct end escape
    except exists in inner intersect is join left like natural not null offset or outer recursive
    regexp union""".split()  # noqa: SIM905


@dataclass(eq=False)
class Term:
    """A word or a mark; or a call, a pair of brackets or a CASE, with the terms inside it."""

    word: str = ""  # as it is written, in lower case. Of a call, the function's name
    start: int = 0
    end: int = 0
    name: str = ""  # of a table or a column, in lower case and without quotes or a table before it
    name_start: int = 0
    parts: list["Term"] = field(default_factory=list)
    window: list["Term"] = field(default_factory=list)  # a call's FILTER and OVER
    is_call: bool = False
    clause: str = ""
    place: int = 0
    siblings: list["Term"] = field(default_factory=list)
    parent: "Term | None" = None

    def beside(self, offset: int) -> "Term":
        place = self.place + offset
        return self.siblings[place] if 0 <= place < len(self.siblings) else Term()

    @property
    def neighbours(self) -> set[str]:
        return {self.beside(-1).word, self.beside(1).word}

    @property
    def is_value(self) -> bool:
        is_operand = self.parts or self.is_call or self.name or self.word[:1] == "'"
        return bool(is_operand or self.word[-1:].isdigit())

    @property
    def is_query(self) -> bool:
        return bool(self.parts) and self.parts[0].word in ("select", "with")

    @property
    def is_table(self) -> bool:
        before = self.beside(-1).word
        return self.clause == "from" and before in ("from", "join", ",", "") or before == "in"

    def ancestors(self) -> Iterator["Term"]:
        """The calls and brackets around it, within its own SELECT."""
        term = self.parent
        while term and not term.is_query:
            yield term
            term = term.parent

    def arguments(self) -> list[list["Term"]]:
        found: list[list[Term]] = [[]]
        for term in self.parts:
            if term.word == ",":
                found.append([])
            elif term.word not in ("distinct", "all"):
                found[-1].append(term)
        return [terms for terms in found if terms]


def parse(sql: str) -> list[Term]:
    """Every term, the outer before the inner. What is no valid SQL is left for SQLite to refuse."""
    tokens = deque(token for token in TOKEN.finditer(sql) if not token["comment"])
    terms: list[Term] = []
    while tokens:
        terms.append(_term(tokens))
    return list(_linked(terms, None, ""))


def _term(tokens: deque[re.Match[str]]) -> Term:
    token = tokens.popleft()
    term = Term(token[0].lower(), token.start(), token.end())
    is_name = token["name"] and term.word not in KEYWORDS
    if is_name and term.word.isidentifier() and tokens and tokens[0][0] == "(":
        term.is_call = bool(tokens.popleft())
    elif is_name:
        term.name, term.name_start = unquoted(token["name"]).lower(), token.start("name")
    if term.is_call or term.word in ("(", "case"):
        while tokens and tokens[0][0].lower() != ("end" if term.word == "case" else ")"):
            term.parts.append(_term(tokens))
        term.end = tokens.popleft().end() if tokens else term.end
    while term.is_call and len(tokens) > 1 and tokens[0][0].lower() in ("filter", "over"):
        tokens.popleft()
        term.window.append(_term(tokens))
        term.end = term.window[-1].end
    return term


def _linked(terms: list[Term], parent: Term | None, clause: str) -> Iterator[Term]:
    for place, term in enumerate(terms):
        term.place, term.siblings, term.parent = place, terms, parent
        if term.word == "join" or term.word == "," and clause == "on" and terms[0].word == "select":
            clause = "from"
        elif term.word in CLAUSES.split() and term.beside(-1).word != "distinct":
            clause = term.word
        term.clause = clause
        yield term
        yield from _linked(term.parts, term, clause)
        yield from _linked(term.window, term, clause)


def unquoted(name: str) -> str:
    mark = name[0]
    return name[1:-1].replace(mark * 2, mark) if mark in "\"`['" else name


def edited(sql: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Each change is a stretch of the query, and what to put there."""
    for start, end, text in sorted(changes, key=lambda change: change[:2], reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql
