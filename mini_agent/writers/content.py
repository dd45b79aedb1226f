"""What a sheet or a slide holds. The model fills these in; the writers lay them out."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Content(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Formula(Content):
    """The only way to get a formula: text that starts with = stays text."""

    formula: str


Cell = str | float | Formula | None


class Table(Content):
    sql: str | None = None  # a query whose result becomes `rows` before a writer sees them
    rows: list[list[Cell]] | None = None  # the header first
    formats: list[str] | None = None  # an Excel number format for each column; "" is automatic
    total: str | None = None  # the label of a last row that adds up each column of amounts
    chart: Literal["column", "bar", "line", "pie"] | None = None  # the first column is the axis


class Sheet(Table):
    name: str
    title: str | None = None
    note: str | None = None  # under the table: sources, units


class Slide(Table):
    title: str
    bullets: list[str] | None = None
    note: str | None = None  # the subtitle of a title slide, a footnote on any other


class CellEdit(Content):
    cell: str  # such as "B7"
    value: Cell = None
