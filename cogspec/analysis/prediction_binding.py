"""Binds new data to a fitted model. The plates keep the fit's levels, and gain those that the data add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.prediction_matching import Matching
from cogspec.analysis.results import Results
from cogspec.data.arrays import text_array
from cogspec.data.columns import Rows
from cogspec.data.dataset import Dataset, Observations
from cogspec.data.design import columns_of, home_of, outcomes, read_design, summaries_of
from cogspec.data.levels import LevelReader
from cogspec.data.observing import observe
from cogspec.data.selection import columns_read, table_of
from cogspec.data.sheet import Column, Sheet
from cogspec.data.table import Table
from cogspec.errors import InputError, blame, listing
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Graph, Node
from cogspec.model.plates import Plates
from cogspec.spec import syntax


@dataclass(frozen=True, eq=False)
class NewData:
    dataset: Dataset
    """An observed cell that the new data leave open has the fit's value."""
    matching: Matching
    targets: dict[str, Array]
    """The cells to predict, in the order of their rows."""
    recorded: dict[str, Array]
    """For the outcomes whose columns are there, the values that the new data themselves give."""


def bind_new(results: Results, replacements: Sequence[object]) -> NewData:
    if not replacements:
        raise InputError("a prediction needs data that say what to predict")
    fitted, notes = results.dataset, list[str]()
    given = [stack.table for stack in read_design(fitted.graph, replacements, notes, only_replaced=True)]
    homes = _homes(fitted.graph, given)
    absent = {name for name, home in homes.items() if not _has_any(fitted.graph, name, given[home])}
    graph = _needed_part(fitted.graph, homes, absent)
    tables = [
        table.with_blank([c for name in homes if homes[name] == index for c in columns_of(graph, graph.nodes[name])])
        for index, table in enumerate(given)
    ]
    read_by: dict[str, Table | None] = {name: tables[home] for name, home in homes.items()}
    for node in (node for node in graph.nodes.values() if node.is_observed and node.name not in homes):
        with blame(node.position, node.name):
            columns = columns_read(graph, node, tables)
            is_whole = any(all(map(table.has, columns)) for table in tables)
            if is_whole or any(_has_any(graph, node.name, table) for table in given):
                read_by[node.name] = table_of(graph, node, tables)
    reader = LevelReader(graph, [*_tables_of_levels(fitted, graph, read_by), *tables], read_by)
    matching = Matching(reader.layout, fitted.layout)

    observed, targets, recorded = {}, {}, dict[str, Array]()
    for name, node in graph.nodes.items():
        if not node.is_observed:
            continue
        with blame(node.position, name):
            found = _observe(reader, results, node, is_absent=name in absent)
        if name in homes:
            cells = np.flatnonzero(found.rows >= 0)
            targets[name] = cells[np.argsort(found.rows[cells], kind="stable")]
            recorded |= {} if name in absent else {name: found.values}
        old = matching.cells(node)
        carried = np.where(old < 0, np.nan, matching.translated(node, fitted.observed[name].values)[old])
        observed[name] = replace(found, values=np.where(np.isnan(found.values), carried, found.values))
    notes += _blind_inputs(graph, absent)
    return NewData(Dataset(graph, reader.layout, observed, notes + matching.notes()), matching, targets, recorded)


def _has_any(graph: Graph, name: str, table: Table) -> bool:
    return any(map(table.has, columns_of(graph, graph.nodes[name])))


def _homes(graph: Graph, tables: Sequence[Table]) -> dict[str, int]:
    """The outcomes to predict, each with the table that holds its rows."""
    if not (nodes := outcomes(graph)):
        raise InputError("the model has no node with both dist and observed, so there is nothing to predict")
    homes = {node.name: home for node in nodes if (home := home_of(graph, node, tables)) is not None}
    if not homes:
        # A table that names only some of the plates asks for every level of the others.
        for node in nodes:
            columns = [graph.plates[plate].column for plate in graph.plates.closure(node.plates)]
            for index, table in enumerate(tables):
                if any(table.has(column) for column in columns if column):
                    homes.setdefault(node.name, index)
    if not homes:
        wanted = [plate.column for plate in graph.plates.values() if plate.column]
        wanted += [column for node in graph.nodes.values() for column in columns_of(graph, node)]
        hint = f"the model reads the columns {listing(dict.fromkeys(wanted), 20)}"
        raise InputError(f"nothing in {listing(table.name for table in tables)} says what to predict", hint=hint)
    return homes


def _needed_part(graph: Graph, homes: Mapping[str, int], absent: set[str]) -> Graph:
    """The outcomes and their ancestors, so that another task's trials need no rows."""
    nodes = {name: replace(node, censoring=None) if name in absent else node for name, node in graph.nodes.items()}
    whole = Graph(graph.spec, graph.plates, nodes, {})
    needed = set(homes).union(*map(whole.ancestors, homes))
    nodes = {name: node for name, node in nodes.items() if name in needed}
    used = {plate for node in nodes.values() for plate in node.plates}
    used |= {plate for node in nodes.values() for term in terms.walk(*node.terms) for plate in term.plates}
    used = set(graph.plates.closure(used | {graph.plates[plate].base for plate in used}))
    kept = {name: plate for name, plate in graph.plates.items() if name in used or not graph.plates.has_rows([name])}
    return Graph(graph.spec, Plates(kept), nodes, {})


def _tables_of_levels(fitted: Dataset, graph: Graph, read_by: Mapping[str, Table | None]) -> list[Table]:
    """The fit's levels as tables, which are read before the new data and so keep their order."""
    tables = []
    for name, plate in graph.plates.items():
        if plate.base != name or plate.is_declared or graph.plates.has_rows([name]):
            continue
        at = fitted.layout.with_ancestors(name, np.arange(len(fitted.layout.levels[name])))
        tables.append(
            _table({str(graph.plates[p].column): list(map(fitted.layout.levels[p].label, at[p])) for p in at})
        )
        has_column = any(table and table.has(str(plate.column)) for table in read_by.values())
        for node in graph.nodes.values() if not has_column and not plate.ancestors else ():
            if node.is_input and node.level_of == name and (table := read_by.get(node.name)):
                named = [label for reading in node.readings for label in Rows(table).labels(reading.expression)[1]]
                tables += [_table({str(plate.column): named})] if named else []
    return tables


def _table(columns: Mapping[str, list[str]]) -> Table:
    cells = [Column(header, text_array(labels), missing=frozenset()) for header, labels in columns.items()]
    return Table("the fit", [Sheet("the fit", cells, np.arange(len(cells[0].cells)) + 1)])


def _observe(reader: LevelReader, results: Results, node: Node, is_absent: bool) -> Observations:
    size = reader.layout.domain(node.plates).size
    if node.name not in reader.read_by:
        return Observations(np.full(size, np.nan), None, np.full(size, -1))
    table = reader.read_by[node.name]
    if is_absent:
        # Read as a constant input, which finds the cells that have rows and lets several rows share one.
        ones = tuple(replace(reading, expression=syntax.Number(None, 1.0, "1")) for reading in node.readings)
        rows = observe(reader, Node(node.name, node.position, node.plates, readings=ones), table).rows
        return Observations(np.full(size, np.nan), table, rows)
    calls, values = summaries_of(node), results.record.data_summaries.get(node.name, [])
    if len(calls) != len(values):
        raise InputError("it is scaled by a summary of the data, which this fit did not record", hint="fit it again")
    fixed = {call: value for call, value in zip(calls, values, strict=True) if value is not None}
    return observe(reader, node, table, fixed)


def _blind_inputs(graph: Graph, absent: set[str]) -> list[str]:
    lacking = {column for name in absent for column in columns_of(graph, graph.nodes[name])}
    return [
        f"the input {node.name} reads the column {column}, which is absent and was taken as missing"
        for node in graph.nodes.values()
        for column in (columns_of(graph, node) if node.is_input else ())
        if column in lacking
    ]
