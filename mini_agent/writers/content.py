"""What a sheet or a slide holds. The model fills these in; the writers lay them out."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator


class Content(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Formula(Content):
    """The only way to get a formula: text that starts with = stays text."""

    formula: str


Cell = str | float | Formula | None
ChartKind = Literal["column", "bar", "line", "pie", "stacked column", "stacked bar"]


class Table(Content):
    sql: str | None = None  # a query whose result becomes `rows` before a writer sees them
    rows: list[list[Cell]] | None = None  # the header first
    formats: list[str] | None = None  # an Excel number format for each column; "" is automatic
    total: str | None = None  # the label of a last row that adds up each column of amounts
    chart: ChartKind | None = None  # the first column is the axis
    sum: list[str] | None = None  # the columns for `total`; by default, those that are amounts
    plot: list[str] | None = None  # the same for `chart`

    @model_validator(mode="after")
    def naming_columns_is_enough(self) -> Self:
        if self.sum and not self.total:
            self.total = "Total"
        if self.plot and not self.chart:
            self.chart = "column"
        return self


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
