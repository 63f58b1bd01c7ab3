"""Writes simulated values into the design's tables, in the shape that the spec reads."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cogspec.analysis.prediction_table import shown_values
from cogspec.analysis.simulation_design import Design
from cogspec.data.columns import Column, columns_in
from cogspec.data.design import columns_of
from cogspec.data.inverting import Inverter
from cogspec.data.observing import rows_of
from cogspec.data.sources import read_source
from cogspec.data.table import Table
from cogspec.errors import InputError, blame, listing
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Graph, Node, Reading
from cogspec.spec import syntax
from cogspec.spec.schema import Source, Wide

type Columns = dict[str, Array]
"""By header. A cell is text, a number, or None for missing."""


class Writer:
    def __init__(self, design: Design) -> None:
        self._design, self._graph = design, design.dataset.graph
        self._copies = {stack.table: _copied(stack.table) for stack in design.stacks}
        self._placing = {plate.column for plate in self._graph.plates.values()}
        self._columns: dict[tuple[str, Reading], str] = {}
        for node in design.regenerated:
            self._choose_columns(node)

    def _choose_columns(self, node: Node) -> None:
        inputs = {c for other in self._graph.nodes.values() if other.is_input for c in columns_of(self._graph, other)}
        for reading in node.readings:
            with blame(reading.expression.position, node.name):
                own = _value_columns(self._graph, reading)
                if len(free := own if len(own) == 1 else [c for c in own if c not in inputs | self._placing]) != 1:
                    raise InputError(
                        f"its observed cannot be inverted into columns: it combines {listing(own)}"
                        if own
                        else "its observed reads no column that simulated values could be written to",
                        hint="observe one column, and read the others as inputs",
                    )
                self._columns[node.name, reading] = free[0]

    def tables(self, values: Mapping[str, Array]) -> list[Columns]:
        """One for each source. `values` has the regenerated nodes, and any input that was changed to suit them."""
        written: dict[Table, Columns] = {table: {} for table in self._copies}
        for name in values:
            node = self._graph.nodes[name]
            for reading in node.readings:
                column = self._columns.get((name, reading)) or _value_columns(self._graph, reading)[0]
                self._write(node, reading, column, values[name], written)
        for node in self._graph.nodes.values():
            if node.is_observed and node.name not in values:
                self._preserve(node, written)
        sources = {}
        for stack in self._design.stacks:
            changed = {header.casefold(): cells for header, cells in written[stack.table].items()}
            columns = {h: changed.get(h.casefold(), cells) for h, cells in self._copies[stack.table].items()}
            for (index, size), end in zip(stack.sizes.items(), np.cumsum(list(stack.sizes.values())), strict=True):
                own = {header: cells[end - size : end] for header, cells in columns.items()}
                wide = self._graph.spec.document.data[index].wide if self._graph.spec.document.data else None
                sources[index] = _widened(own, wide) if wide else own
        return [sources[index] for index in sorted(sources)]

    def _write(self, node: Node, reading: Reading, column: str, values: Array, written: dict[Table, Columns]) -> None:
        dataset, reader = self._design.dataset, self._design.reader
        table = dataset.observed[node.name].table
        assert table
        rows, cells, source = rows_of(reader, node, table, reading)
        wanted, at_rows = np.zeros(len(table), dtype=bool), np.full(len(table), np.nan)
        at_rows[rows] = values[cells]
        wanted[rows] = ~np.isnan(values[cells])
        # A plate's name stands for a column, so columns that are already rewritten can be offered in the same way.
        rewritten = {header: partial(_as_column, own) for header, own in written[table].items() if header != column}
        current = replace(source, plates={**source.plates, **rewritten}, wanted=wanted)
        target = written[table].setdefault(column, np.full(len(table), None, dtype=object))
        with blame(node.position, node.name):
            inverter = Inverter(column, current, target, table.labels(column)[1])
            inverter.solve(reading.expression, shown_values(dataset, node.name, at_rows), wanted)

    def _preserve(self, node: Node, written: dict[Table, Columns]) -> None:
        """An input such as `hits + misses` must keep its value, so its other column makes up the difference."""
        found = self._design.dataset.observed[node.name]
        changed = {header.casefold() for header in written[found.table]} if found.table else set()
        for reading in node.readings:
            own = columns_in(reading.expression, self._graph.plates)
            if not (shared := [column for column in own if column.casefold() in changed]) or not self._is_used(node):
                continue
            if len(free := [column for column in own if column not in shared and column not in self._placing]) != 1:
                raise InputError(
                    f"it is computed from the column {shared[0]}, which is simulated, so it cannot stay as recorded",
                    reading.expression.position,
                    node=node.name,
                    hint="make it a deterministic node of the simulated one, so that it follows the new values",
                )
            self._write(node, reading, free[0], found.values, written)

    def _is_used(self, node: Node) -> bool:
        """Other than to say which cells are censored."""
        others = self._graph.nodes.values()
        uses = [term for n in others for term in n.terms if not (n.censoring and term is n.censoring.when)]
        return bool(node.dist) or node.name in terms.nodes_in(*uses)


def _value_columns(graph: Graph, reading: Reading) -> list[str]:
    """Those that give the value, if any do, and otherwise those that choose between constants."""

    def of(tree: syntax.Syntax) -> list[str]:
        if isinstance(tree, syntax.Conditional):
            return [*of(tree.then), *of(tree.otherwise)] or of(tree.condition)
        if isinstance(tree, syntax.Name) or getattr(tree, "function", None) == "column":
            return columns_in(tree, graph.plates)
        return [column for part in syntax.children(tree) for column in of(part)]

    return list(dict.fromkeys(of(reading.expression)))


def _copied(table: Table) -> Columns:
    columns = {}
    for header in table.headers:
        # A column that is duplicated, or that only some files have, is one that nothing can read.
        with suppress(InputError):
            codes, labels = table.labels(header)
            columns[header] = np.array([*labels, None], dtype=object)[codes]
    return columns


def _as_column(cells: Array) -> Column:
    table = read_source(Source(), Path(), {"simulated": cells})
    return Column(partial(table.numbers, "simulated"), partial(table.labels, "simulated"))


def _widened(columns: Columns, wide: Wide) -> Columns:
    ids = [header for header in columns if header not in (wide.names, wide.values)]
    seen: dict[tuple[object, ...], int] = {}
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    for name, value, *own in zip(*(columns[header] for header in (wide.names, wide.values, *ids)), strict=True):
        # Rows of the grid may share their ids, or have none.
        seen[name, *own] = repeat = seen.get((name, *own), -1) + 1
        rows.setdefault((repeat, *own), dict(zip(ids, own, strict=True)))[name] = value
    headers = dict.fromkeys([*ids, *columns[wide.names]])
    return {header: np.array([row.get(header) for row in rows.values()], dtype=object) for header in headers}
