"""An example MCP server: a sales ledger. Its figures are made up, and it forgets when it stops.

Run it over stdio, or with --port over streamable HTTP at http://127.0.0.1:PORT/mcp.
"""

import argparse
import json
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from mini_agent.demo import samples

Line = Literal["Line A", "Line B", "Line C"]
WORDS = samples.LANGUAGES["en"]
server = MCPServer("ledger", log_level="WARNING")
posted: dict[str, dict[Line, float]] = {}


def booked(line: Line) -> dict[str, int]:
    """A line's sales by month. The ledger has the months that the workbook lacks."""
    column, late = WORDS.header.index(line) - 1, iter(samples.LATE)
    amounts = [row[column] or next(late) for row in samples.SALES]
    return dict(zip(WORDS.months, amounts, strict=True))


@server.tool(structured_output=False)
def read_sales(line: Line, months: list[str] | None = None) -> str:
    """Read a line's sales in 2026, in USD, as CSV. Months are Jan to Jun; the default is all."""
    sales = booked(line)
    if unknown := set(months or []) - sales.keys():
        raise ToolError(f"Nothing is booked for {', '.join(sorted(unknown))}.")
    rows = [f"{line},{month},{sales[month]}" for month in months or sales]
    return "\n".join([WORDS.export_header, *rows])


@server.tool(structured_output=False)
def post_totals(period: str, line_a: float, line_b: float, line_c: float) -> str:
    """Post each line's total for a period, such as 2026-H1. A period can be posted only once."""
    if period in posted:
        raise ToolError(f"{period} is already posted.")
    posted[period] = {"Line A": line_a, "Line B": line_b, "Line C": line_c}
    return f"Posted {period}: {json.dumps(posted[period])}"


@server.tool(structured_output=False)
def read_totals() -> str:
    """Read the totals that have been posted."""
    return json.dumps(posted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help="serve HTTP, to this computer only")
    if port := parser.parse_args().port:
        server.run("streamable-http", host="127.0.0.1", port=port)
    else:
        server.run()


if __name__ == "__main__":
    main()
