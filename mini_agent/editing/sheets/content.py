"""The steps of an edit to a workbook, as the model gives them. Each has its own fields."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from mini_agent.writers.content import Cell, ChartKind, Content


class Write(Content):
    do: Literal["set", "insert", "extend", "format", "sheet"]
    range: str  # "B2:D9", "Sheet!7:8" or "D:E"; or a new sheet's name
    rows: list[list[Cell]] | None = None
    sql: str | None = None  # a query whose result becomes `rows`
    like: str | None = None  # cells whose look is copied
    style: str | None = None  # "bold red fill=yellow"
    format: str | None = None  # an Excel number format
    when: str | None = None  # "D2>0": makes a style conditional, or else picks the rows to set


class Delete(Content):
    do: Literal["delete"]
    range: str
    when: str | None = None


class Sort(Content):
    do: Literal["sort"]
    range: str
    by: str  # "C desc, A"


class Chart(Content):
    do: Literal["chart"]
    range: str
    chart: ChartKind | None = None
    title: str | None = None
    format: str | None = None


class SheetRemoval(Content):
    name: str
    keep_values: bool


class ChartRemoval(Content):
    which: int | str | None  # its number or its title


class Choices(Content):
    range: str
    choices: list[str] | str  # or the range that holds them


Change = SheetRemoval | ChartRemoval | Choices  # each is a tool, and no step of edit_xlsx
AnyStep = Write | Delete | Sort | Chart
KINDS = {
    verb: kind
    for kind in get_args(AnyStep)
    for verb in get_args(kind.model_fields["do"].annotation)
}


def step_from(given: Any) -> Any:
    """The step that `do` names. A field of another kind may be there only if it is empty."""
    if not isinstance(given, dict):
        return given
    if not (kind := KINDS.get(str(given.get("do")))):
        raise ValueError(f"`do` is one of {', '.join(KINDS)}")
    fields = {name: value for name, value in given.items() if value not in (None, "", [])}
    for name, value in fields.items():
        if name not in kind.model_fields:
            raise ValueError(
                f'"{given["do"]}" cannot use `{name}` ({str(value)[:60]}). '
                f"It takes only {', '.join(list(kind.model_fields)[1:])}"
            )
    return kind.model_validate(fields)


Step = Annotated[AnyStep, BeforeValidator(step_from)]
