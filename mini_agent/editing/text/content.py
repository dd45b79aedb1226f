"""What the model says to change in a document. Each kind of edit has only the fields it uses."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, PrivateAttr
from pydantic.json_schema import SkipJsonSchema

from mini_agent.writers.content import Cell, Content


class Text(Content):
    old: str  # the text to replace; with "add", it only finds the place
    new: str | None = None
    do: Literal["replace all", "add paragraph", "add row", "add slide"] | None = None
    comment: str | None = None
    slide: int | None = None  # narrows the search


class Rows(Content):
    old: str
    do: Literal["add row", "refresh"]
    sql: str
    comment: SkipJsonSchema[str | None] = None  # not offered: an edit of its own does the same
    slide: int | None = None
    _rows: list[list[Cell]] = PrivateAttr(default_factory=list)  # the query's, header first


class Removal(Content):
    old: str
    do: Literal["remove paragraph", "remove row", "remove slide"]
    comment: SkipJsonSchema[str | None] = None
    slide: int | None = None


def _of_its_kind(given: object) -> object:
    """`do` chooses the kind. Another kind's field may be there only if it is empty."""
    if not isinstance(given, dict):
        return given
    do = str(given.get("do") or "replace")
    kind: type[Content] = Text
    if do.startswith("remove"):
        kind = Removal
    elif do == "refresh" or do == "add row" and given.get("sql"):
        kind = Rows
    own = {name: value for name, value in given.items() if name in kind.model_fields}
    if unused := [name for name in given if name not in own and given[name] not in (None, "")]:
        names = ", ".join(kind.model_fields)
        raise ValueError(f'this "{do}" has no use for `{unused[0]}`. It takes {names}')
    if kind is Rows and not own.get("sql"):
        raise ValueError(f'"{do}" needs `sql`')
    return kind.model_validate(own)


Edit = Annotated[Text | Rows | Removal, BeforeValidator(_of_its_kind)]
