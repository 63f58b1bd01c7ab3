"""The tables that a spec reads, filtered and stacked, and which of them each node reads."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cogspec.data.columns import Rows, column_named, columns_in, summarised_names
from cogspec.data.sources import read_source
from cogspec.data.table import Table, stack
from cogspec.errors import InputError, Mistakes, each, listing, suggest
from cogspec.model.graph import Graph, Node
from cogspec.spec import syntax
from cogspec.spec.loader import Spec
from cogspec.spec.schema import Source


def read_tables(spec: Spec, replacements: Sequence[object], notes: list[str]) -> list[Table]:
    """`replacements` stand in for the sources' files, in order."""
    sources = spec.document.data or [Source() for _ in replacements]
    if len(replacements) > len(sources):
        raise InputError(
            f"{len(replacements)} sets of data were given, and the spec has {len(sources)} to replace",
            spec.places.key("data"),
            hint="to stack files, give a glob in quotes, such as 'data/*.csv'",
        )
    alike: dict[frozenset[str], list[Table]] = {}
    mistakes = Mistakes()
    for index, source in enumerate(sources):
        path = ("data", index) if isinstance(spec.content.get("data"), list) else ("data",)
        is_replaced = index < len(replacements)
        with mistakes.collect(None if is_replaced else spec.places.value(*path, "file")):
            table = read_source(source, spec.data_folder, replacements[index] if is_replaced else None)
            notes += table.notes
            if source.where is not None:
                table = _filtered(table, spec, source.where, path, notes)
            alike.setdefault(frozenset(header.casefold() for header in table.headers), []).append(table)
    mistakes.raise_any()
    return [tables[0] if len(tables) == 1 else stack(tables) for tables in alike.values()]


def _require_column(table: Table, part: syntax.Syntax) -> None:
    if (column := column_named(part)) is not None and not table.has(column):
        hint = suggest(column, table.headers)
        hint = hint or f'if it is a value, write "{column}"; the columns are {listing(table.headers, 20)}'
        raise InputError(f"{table.name} has no column {column}", part.position, hint=hint)


def _filtered(table: Table, spec: Spec, where: str, path: tuple[str | int, ...], notes: list[str]) -> Table:
    tree = spec.expression(where, *path, "where")
    each(partial(_require_column, table), syntax.walk(tree))
    truth = np.broadcast_to(Rows(table).numbers(tree), len(table))
    kept = np.flatnonzero((truth != 0) & ~np.isnan(truth))
    if not kept.size:
        hint = "check the units and the spelling of labels"
        raise InputError(
            f"`where: {where}` keeps none of the {len(table):,} rows of {table.name}", tree.position, hint=hint
        )
    undecided = int(np.isnan(truth).sum())
    reason = f" ({undecided:,} for a missing value)" if undecided else ""
    notes.append(
        f"{table.name}: where kept {kept.size:,} of {len(table):,} rows and dropped {len(table) - kept.size:,}{reason}"
    )
    return table.take(kept)


def columns_read(graph: Graph, node: Node, tables: list[Table]) -> list[str]:
    """A plate's name counts as its column where the node's own cells cannot stand in for the rows."""
    own, columns = graph.plates.closure(node.plates), []
    for tree in (reading.expression for reading in node.readings):
        columns += columns_in(tree, graph.plates)
        summarised = summarised_names(tree)
        for name in (part.name for part in syntax.walk(tree) if isinstance(part, syntax.Name)):
            if name in graph.plates and (column := graph.plates[name].column):
                needs_rows = name not in own or name in summarised
                columns += [column] if needs_rows and any(table.has(column) for table in tables) else []
    return list(dict.fromkeys(columns))


def table_of(graph: Graph, node: Node, tables: list[Table]) -> Table | None:
    """The one table that has the node's columns. None if it reads none."""
    if not (columns := columns_read(graph, node, tables)):
        return None
    if not tables:
        raise InputError("it is observed, but the spec has no data", hint="add `data: file.csv`, or run with --data")
    fitting = [table for table in tables if all(map(table.has, columns))]
    if not fitting:
        headers = [header for table in tables for header in table.headers]
        absent = [column for column in columns if not any(table.has(column) for table in tables)]
        names = " or ".join(table.name for table in tables)
        if not absent:
            raise InputError(
                f"no one source has all of {listing(columns)}", hint="combine them in a deterministic node"
            )
        hint = suggest(absent[0], headers) or f"the columns are {listing(headers, 20)}"
        if absent[0] in graph.spec.document.nodes and absent[0] != node.name:
            hint = "observed reads columns, not nodes; " + hint
        raise InputError(f"there is no column {absent[0]} in {names}", node.readings[0].expression.position, hint=hint)
    plate_columns = [column for plate in graph.plates.closure(node.plates) if (column := graph.plates[plate].column)]
    most = max(sum(map(table.has, plate_columns)) for table in fitting)
    fitting = [table for table in fitting if sum(map(table.has, plate_columns)) == most]
    if len(fitting) > 1:
        names = " and ".join(table.name for table in fitting)
        hint = "sources stack only if all their columns are the same; `rename` can make them alike or tell them apart"
        raise InputError(f"{names} both have {listing(columns)}", hint=hint)
    return fitting[0]
