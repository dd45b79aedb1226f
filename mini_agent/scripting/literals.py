"""Tell what was typed into a script from what it works out."""

import ast
import re
from collections.abc import Iterator

from mini_agent.checking import figures, queries

OF_AMOUNTS = "float int Decimal sum max min append print str format round"
ORDINARY = queries.POWERS | queries.PERIODS


def _nodes(code: str) -> Iterator[tuple[ast.AST, list[ast.AST]]]:
    """Each node, with those around it, the nearest first."""
    try:
        waiting: list[tuple[ast.AST, list[ast.AST]]] = [(ast.parse(code), [])]
    except (SyntaxError, ValueError, RecursionError):  # then it never ran
        return
    for node, around in waiting:
        yield node, around
        if not isinstance(node, ast.Compare | ast.Slice | ast.Assert):  # these only choose
            waiting += [(child, [node, *around]) for child in ast.iter_child_nodes(node)]


def strings(code: str) -> Iterator[str]:
    """An f-string has x for each of its values, and none of their formats."""
    for node, around in _nodes(code):
        if isinstance(node, ast.JoinedStr) and not isinstance(around[0], ast.FormattedValue):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "x" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield "" if isinstance(around[0], ast.JoinedStr | ast.Expr) else node.value


def constants(code: str, with_factors: bool = True) -> Iterator[float]:
    """Those that can reach a result, as `queries.typed` gives them of SQL."""
    for text in filter(queries.is_sql, strings(code)):
        is_piece = text.count("(") != text.count(")")  # so the 2 of ", 2)" may be round's
        yield from (n for _, n in queries.typed(text) if not (is_piece and _is_small(n)))
    for node, around in _nodes(code):
        match node:
            case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
                value = float(number)
            case ast.Constant(str(text)) if _called(around[0]) in ("float", "int", "Decimal"):
                value = float(text.lstrip("-")) if re.fullmatch(r"-?\d+(\.\d+)?", text) else 0.0
            case _:
                continue
        is_factor = isinstance(getattr(around[0], "op", None), ast.Mult | ast.Div)
        if _is_amount(value, around) and (with_factors or not is_factor):
            yield value


def _called(node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "id", "") or getattr(node.func, "attr", "?"))


def _is_small(value: float) -> bool:
    return value.is_integer() and value <= figures.MAX_COUNT


def _is_amount(value: float, around: list[ast.AST]) -> bool:
    """Not an index, a count of decimals, a year, a unit or a function's option."""
    parent = around[1] if isinstance(around[0], ast.UnaryOp) else around[0]
    operation, function = getattr(parent, "op", None), _called(parent)
    if function not in ("", *OF_AMOUNTS.split()) or isinstance(parent, ast.Subscript | ast.keyword):
        return False
    if value in (0, 1, 0.5, 0.01) or isinstance(operation, ast.Mod):
        return False
    if isinstance(operation, ast.Add | ast.Sub):
        return not _is_small(value)
    if isinstance(operation, ast.Mult):  # but "-" * 40 and [x] * 6 only repeat
        sides = list(ast.iter_child_nodes(parent))
        repeats = any(type(n) is ast.List or type(getattr(n, "value", 0)) is str for n in sides)
        return value not in ORDINARY and not repeats
    return not _is_small(value) and value not in ORDINARY and value not in figures.YEARS


def typed(code: str) -> set[float]:
    """The numbers that are the model's own wherever they turn up. The 30 of `days * 30` is not,
    though one day makes it so."""
    texts = (text for text in strings(code) if not queries.is_sql(text))
    claims = {each.number for text in texts for each in figures.find(text)}
    return claims | set(constants(code, with_factors=False))
