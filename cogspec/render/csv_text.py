"""Columns as CSV in which users' text stays text."""

import csv
import io
import math
from collections.abc import Iterable, Mapping

from cogspec.spec.labels import label_number


def columns_as_csv(columns: Mapping[str, Iterable[object]], digits: int | None = None) -> str:
    """Without `digits`, numbers read back exactly."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    # Readers skip a row of empty cells, and it would have been a level of a `rows` plate.
    rows = zip(*([cell_as_text(cell, digits) for cell in cells] for cells in columns.values()), strict=True)
    writer.writerows(map(_inert, row if any(row) else ["NA"] * len(row)) for row in rows)
    return text.getvalue()


def cell_as_text(cell: object, digits: int | None) -> str:
    if isinstance(cell, Mapping):
        return "; ".join(f"P({label})={cell_as_text(p, digits)}" for label, p in cell.items())
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    if math.isnan(cell):
        return ""
    if cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return repr(float(cell)) if digits is None else f"{cell:.{digits}g}"


def _inert(text: str) -> str:
    """A leading space stops a spreadsheet from running the cell as a formula, and cogspec trims it on reading."""
    is_formula = text.startswith(("=", "+", "-", "@")) and text != "-inf" and math.isnan(label_number(text))
    return f" {text}" if is_formula else text
