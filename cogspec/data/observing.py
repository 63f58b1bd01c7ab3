"""Puts the rows of a table into the cells of one observed node."""

from functools import partial

import numpy as np

from cogspec.data.cells import Coordinates
from cogspec.data.columns import Column, Labels, Rows, summaries_in
from cogspec.data.dataset import Observations
from cogspec.data.levels import LevelReader
from cogspec.data.table import Table
from cogspec.errors import InputError, blame, listing
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node, Reading
from cogspec.spec import syntax
from cogspec.spec.syntax import Syntax


def observe(
    reader: LevelReader, node: Node, table: Table | None, summaries: dict[Syntax, float] | None = None
) -> Observations:
    domain = reader.layout.domain(node.plates)
    found = Observations(np.full(domain.size, np.nan), table, np.full(domain.size, -1), dict(summaries or {}))
    for reading in (each for written in node.readings for each in _for_each_label(reader, node, table, written)):
        with blame(reading.expression.position):
            rows, coordinates = _rows_and_cells(reader, node, table, reading)
            values = _values(reader, node, found, reading, coordinates, rows)[rows]
            positions = _positions(
                reader, node, {plate: levels[rows] for plate, levels in coordinates.items()}, rows, values, table
            )
            _store(reader, node, found, *positions)
    return found


def _for_each_label(reader: LevelReader, node: Node, table: Table | None, reading: Reading) -> list[Reading]:
    """An expression that names a plate which the rows do not tell is read once for each of its labels."""

    def names_in(tree: Syntax) -> set[str]:
        return {part.name for part in syntax.walk(tree) if isinstance(part, syntax.Name)}

    # A summary is taken once for all readings, so it cannot change with the label.
    named = names_in(reading.expression).difference(*map(names_in, summaries_in(reading.expression)))
    untold = [plate for plate in node.plates if table and plate in named and reader.at_rows(table, plate) is None]
    if reading.plate or len(untold) != 1 or reader.graph.plates[untold[0]].ancestors:
        return [reading]
    levels = reader.layout.levels[untold[0]]
    return [Reading(reading.expression, untold[0], levels.label(level)) for level in range(len(levels))]


def rows_of(reader: LevelReader, node: Node, table: Table, reading: Reading) -> tuple[Array, Array, Rows]:
    """The rows that a reading reads, the node's cell for each, and what its expression is evaluated over."""
    rows, coordinates = _rows_and_cells(reader, node, table, reading)
    rows = rows[np.all([levels[rows] >= 0 for levels in coordinates.values()], axis=0)] if coordinates else rows
    at = {plate: levels[rows] for plate, levels in coordinates.items()}
    plates = {plate: partial(_plate_column, reader, table, {}, plate) for plate in reader.graph.plates}
    return rows, np.broadcast_to(reader.layout.domain(node.plates).position(at), rows.size), Rows(table, plates)


def _rows_and_cells(
    reader: LevelReader, node: Node, table: Table | None, reading: Reading
) -> tuple[Array, dict[str, Array]]:
    """The rows that the reading applies to, and every row's level on the plates that the table tells."""
    layout = reader.layout
    if table is None:
        coordinates, count = dict(layout.domain(node.plates).coordinates), layout.domain(node.plates).size
    else:
        told = {plate: reader.at_rows(table, plate) for plate in layout.domain(node.plates).coordinates}
        coordinates, count = {plate: levels for plate, levels in told.items() if levels is not None}, len(table)
    if reading.plate is None:
        return np.arange(count), coordinates
    levels = layout.levels[reading.plate]
    if reading.plate in coordinates:
        own = coordinates[reading.plate]
        return np.flatnonzero((own >= 0) & (levels.codes[own] == levels.code_of(str(reading.label)))), coordinates
    named = reader.named(reading.plate, (np.zeros(count, dtype=int), [str(reading.label)]), table, "the key")
    return np.arange(count), coordinates | {reading.plate: named}


def _values(
    reader: LevelReader, node: Node, found: Observations, reading: Reading, cells: Coordinates, wanted: Array
) -> Array:
    table = found.table
    count = len(table) if table else reader.layout.domain(node.plates).size
    is_wanted = np.zeros(count, dtype=bool)
    is_wanted[wanted] = True
    plates = {plate: partial(_plate_column, reader, table, cells, plate) for plate in reader.graph.plates}
    rows = Rows(table, plates, is_wanted, found.summaries)
    if node.level_of is None:
        return np.broadcast_to(rows.numbers(reading.expression), count)
    codes, labels = rows.labels(reading.expression)
    levels = reader.named(node.level_of, (np.where(is_wanted, codes, -1), labels), table, "the value", cells)
    return np.where(levels < 0, np.nan, levels)


def _plate_column(reader: LevelReader, table: Table | None, cells: Coordinates, plate: str) -> Column:
    at_rows = cells.get(plate)
    if at_rows is None and table:
        at_rows = reader.at_rows(table, plate)
    if at_rows is None:
        raise InputError(f"the rows that it reads do not say their {plate}")
    levels = reader.layout.levels[plate]

    def numbers() -> Array:
        values = np.where(at_rows < 0, np.nan, levels.numbers[at_rows])
        if (np.isnan(values) & (at_rows >= 0)).any():
            raise InputError(f"the labels of {plate} are not all numbers")
        is_shadowed = table and reader.graph.plates[plate].is_rows and table.has(plate)
        if table and is_shadowed and not np.array_equal(table.numbers(plate), values):
            hint = f'write column("{plate}") for the file\'s numbers; for the count of rows, rename the plate'
            raise InputError(f"{plate} is both a plate that counts rows and a column with other numbers", hint=hint)
        return values

    def labels() -> Labels:
        spelled = levels.labels or map(str, range(1, levels.label_count + 1))
        return np.where(at_rows < 0, -1, levels.codes[at_rows]), list(spelled)

    return Column(numbers, labels)


def _positions(
    reader: LevelReader, node: Node, coordinates: dict[str, Array], rows: Array, values: Array, table: Table | None
) -> tuple[Array, Array, Array]:
    """(cell, row, value) triples. An input is repeated along the plates that its table does not tell."""
    layout, domain = reader.layout, reader.layout.domain(node.plates)
    placed = np.ones(rows.size, dtype=bool)
    for plate, levels in coordinates.items():
        if table and (lost := (levels < 0) & ~np.isnan(values)).any():
            cure = f"fill it in, or drop such rows with `where: not missing({layout.plates[plate].column})`"
            raise InputError(f"{table.locate(int(rows[np.argmax(lost)]))} has a value but no {plate}", hint=cure)
        placed &= levels >= 0
    told = layout.domain(frozenset(coordinates)) if set(domain.plates) - coordinates.keys() else domain
    cells = np.broadcast_to(told.position(coordinates), rows.size)[placed]
    rows, values = rows[placed], values[placed]
    if table and (cells < 0).any():
        place = table.locate(int(rows[np.argmax(cells < 0)]))
        raise InputError(f"{place} pairs levels of {listing(told.plates)} that have different parents")
    if told is domain:
        return cells, rows, values
    assert table
    untold = next(plate for plate in domain.plates if plate not in coordinates)
    if node.dist or _disagreement(cells, values) is not None:
        column = layout.plates[untold].column
        hint = f"add a column {column}, name one with `column:`, or make the plate {{rows: true}}" if column else None
        raise InputError(f"{table.name} does not say which {untold} each row belongs to", hint=hint)
    source = np.full(told.size, -1)
    present = np.flatnonzero(~np.isnan(values))
    source[cells[present]] = present
    source = np.broadcast_to(source[told.position(domain.coordinates)], domain.size)
    return np.flatnonzero(source >= 0), rows[source[source >= 0]], values[source[source >= 0]]


def _disagreement(cells: Array, values: Array) -> tuple[int, int] | None:
    """Two entries that give one cell different values."""
    entries = np.flatnonzero(~np.isnan(values))
    holder = np.zeros(int(cells.max(initial=0)) + 1, dtype=np.int64)
    holder[cells[entries[::-1]]] = entries[::-1]
    wrong = entries[values[holder[cells[entries]]] != values[entries]]
    return (int(holder[cells[wrong[0]]]), int(wrong[0])) if wrong.size else None


def _store(reader: LevelReader, node: Node, found: Observations, cells: Array, rows: Array, values: Array) -> None:
    clash = _disagreement(cells, np.arange(cells.size, dtype=float) if node.dist else values)
    if clash and found.table:
        element = reader.layout.domain(node.plates).element(node.name, int(cells[clash[0]]))
        places = " and ".join(found.table.locate(int(rows[entry])) for entry in clash)
        within = f", within: [{', '.join(node.plates)}]" if node.plates else ""
        cure = f"if each row is an observation, put the node on a plate such as `trial: {{rows: true{within}}}`"
        if node.dist:
            hint = f"{cure}; if the rows repeat one observation, give it a separate source with one row a cell"
            raise InputError(f"{element} is in two rows: {places}", hint=hint)
        raise InputError(f"{element} has different values in {places}", hint=cure)
    found.rows[cells] = rows
    present = ~np.isnan(values)
    found.values[cells[present]], found.rows[cells[present]] = values[present], rows[present]
