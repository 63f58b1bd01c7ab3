"""The data as tidy tables: one for each set of plates, with one row a cell."""

from dataclasses import dataclass, field

import numpy as np

from cogspec.bugs.frames import find_rows
from cogspec.bugs.naming import Names, legal
from cogspec.bugs.plates import Plate, domain
from cogspec.ir.primitives import Array


@dataclass(eq=False)
class Column:
    node: str
    header: str
    values: Array
    stem: str = ""
    """What an input was named after. Observations of a stochastic node have none."""
    levels: Plate | None = None


@dataclass(eq=False)
class Table:
    plates: tuple[Plate, ...]
    rows: Array
    columns: list[Column] = field(default_factory=list)

    def spread(self, cells: Array, values: Array) -> Array:
        """The values in the order of the rows, and missing in the others."""
        column = np.full(len(self.rows), np.nan)
        column[find_rows(self.rows, cells)] = values
        return column

    def contents(self) -> dict[str, list[float]]:
        """A plate that was nested by grouping keeps the order of the original rows."""
        grouped = [place for place, plate in enumerate(self.plates) if plate.groups]
        order = np.argsort(self.rows[:, grouped[0]], kind="stable") if grouped else slice(None)
        labels = {plate.header: own[order].tolist() for plate, own in zip(self.plates, self.rows.T, strict=True)}
        return labels | {column.header: column.values[order].tolist() for column in self.columns}


class Tables:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.all: dict[frozenset[Plate], Table] = {}

    def on(self, plates: tuple[Plate, ...]) -> Table:
        if (key := frozenset(plates)) not in self.all:
            self.all[key] = Table(plates, domain(plates))
        return self.all[key]

    def input(self, table: Table, stem: str, values: Array, levels: Plate | None = None, owner: str = "") -> str:
        """The name of an input with these values. One of the same name serves again if the two agree."""
        for column in table.columns:
            is_blank = np.isnan(column.values)
            if (column.stem, column.levels) == (stem, levels) and np.all(
                is_blank | np.isnan(values) | (column.values == values)
            ):
                column.values[is_blank] = values[is_blank]
                return column.node
        elsewhere = [f"{legal(stem)}_{plate.name}" for plate in table.plates[-1:]]
        name = self.names.claim([stem, *([f"{legal(stem)}_index"] if levels else []), *elsewhere], owner)
        table.columns.append(Column(name, self.names.header(name), values, stem, levels))
        return name
