"""Finds each plate's levels in the tables, and the level that each row stands at."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogspec.data import keys
from cogspec.data.cells import MOST_CELLS, Coordinates, Layout, Levels
from cogspec.data.columns import Labels, Rows
from cogspec.data.table import Table
from cogspec.errors import InputError, blame, listing, suggest
from cogspec.ir.primitives import Array
from cogspec.model.graph import Graph
from cogspec.model.plates import Plate, Plates
from cogspec.spec.labels import label_number


def _columns_of(plates: Plates, base: str, tables: Sequence[Table]) -> list[tuple[Table, str]]:
    columns = dict.fromkeys(plate.column for plate in plates.values() if plate.base == base and plate.column)
    return [(table, column) for table in tables for column in columns if table.has(column)]


def labels_in_data(plates: Plates, tables: Sequence[Table]) -> dict[str, dict[str, None]]:
    """The labels of the plates that take theirs from a column, in order of appearance."""
    found = {}
    for name, plate in plates.items():
        if plate.base == name and not plate.is_declared and not plate.is_rows:
            with blame(plate.position):
                if columns := _columns_of(plates, name, tables):
                    found[name] = dict.fromkeys(label for table, column in columns for label in table.labels(column)[1])
    return found


class LevelReader:
    def __init__(self, graph: Graph, tables: list[Table], read_by: Mapping[str, Table | None]) -> None:
        self.graph, self.tables, self.read_by = graph, tables, read_by
        self.layout = Layout(graph.plates, {})
        self._row_tables: dict[str, Table] = {}
        self._row_levels: dict[tuple[int, str], Array | None] = {}
        for name, plate in graph.plates.items():
            with blame(plate.position):
                self.layout.levels[name] = self.layout.levels[plate.base] if plate.base != name else self._levels(plate)

    def at_rows(self, table: Table, name: str) -> Array | None:
        """Each row's level, with -1 for an empty cell. None if the table does not tell."""
        if (id(table), name) not in self._row_levels:
            column = self.graph.plates[name].column
            levels = None
            if column is None and self._row_tables[name] is table:
                levels = np.arange(len(table))
            elif column is not None and table.has(column):
                levels = self.named(name, table.labels(column), table, f"column {column}")
            self._row_levels[id(table), name] = levels
        return self._row_levels[id(table), name]

    def named(
        self, name: str, labels: Labels, table: Table | None, what: str, known: Coordinates | None = None
    ) -> Array:
        """The levels that labels name, in the rows of the table."""
        levels, ancestors = self.layout.levels[name], self.graph.plates[name].ancestors
        given, spelled = labels
        codes = np.array([*map(levels.code_of, spelled), -1])[given]
        parents = dict(known or {})
        for ancestor in ancestors:
            if ancestor not in parents and table and (at_rows := self.at_rows(table, ancestor)) is not None:
                parents[ancestor] = at_rows
        if all(ancestor in parents for ancestor in ancestors):
            found = self.layout.level_with_code(name, codes, parents)
            found = np.where(np.any([parents[ancestor] < 0 for ancestor in ancestors], axis=0), -1, found)
        elif len(levels) == levels.label_count:
            found = np.append(np.argsort(levels.codes), -1)[codes]
        else:
            raise InputError(
                f"{what} does not identify a level of {name}, whose labels repeat across {listing(ancestors)}"
            )
        if (unknown := (found < 0) & (given >= 0)).any():
            row = int(np.argmax(unknown))
            label = spelled[np.broadcast_to(given, unknown.shape).flat[row]]
            place = f" at {table.locate(row)}" if table else ""
            if levels.code_of(label) >= 0:
                raise InputError(
                    f"{what} is '{label}'{place}, which is not a level of {name} within {listing(ancestors)} there"
                )
            shown = f"1 to {levels.label_count}" if levels.labels is None else listing(levels.labels)
            hint = suggest(label, levels.labels or ()) or f"its labels are {shown}; `labels:` can list others"
            raise InputError(f"{what} is '{label}'{place}, which is not a level of {name}", hint=hint)
        return found

    def _levels(self, plate: Plate) -> Levels:
        if plate.is_rows:
            return self._of_rows(plate)
        if plate.is_declared:
            parents = self.layout.domain(plate.ancestors)
            count = plate.declared_count
            if count * parents.size > MOST_CELLS:
                raise InputError(
                    f"plate {plate.name} has {count * parents.size:,} levels, and the limit is {MOST_CELLS:,}"
                )
            repeated = {name: np.repeat(levels, count) for name, levels in parents.coordinates.items()}
            return Levels(plate.labels, np.tile(np.arange(count), parents.size), repeated)
        return self._of_columns(plate)

    def _parents_at_rows(self, plate: Plate, table: Table) -> dict[str, Array] | None:
        parents: dict[str, Array] = {}
        for name in self.graph.plates.innermost(plate.ancestors):
            if (levels := self.at_rows(table, name)) is None:
                return None
            parents |= {
                key: np.where(levels < 0, -1, of) for key, of in self.layout.with_ancestors(name, levels).items()
            }
        return {name: parents[name] for name in plate.ancestors}

    def _of_rows(self, plate: Plate) -> Levels:
        table = self._row_tables[plate.name] = self._table_of_rows(plate)
        if (parents := self._parents_at_rows(plate, table)) is None:
            absent = [self.graph.plates[a].column or a for a in plate.ancestors if self.at_rows(table, a) is None]
            hint = suggest(absent[0], table.headers) or f"the columns are {listing(table.headers, 20)}"
            raise InputError(
                f"plate {plate.name} is within {absent[0]}, but {table.name} has no such column", hint=hint
            )
        for name, levels in parents.items():
            if (levels < 0).any():
                hint = f"fill it in, or drop such rows with `where: not missing({self.graph.plates[name].column})`"
                raise InputError(f"{table.locate(int(np.argmax(levels < 0)))} has no {name}", hint=hint)
        groups = np.broadcast_to(self.layout.key(self.graph.plates.innermost(plate.ancestors), parents), len(table))
        return Levels(None, keys.ranks_within(groups), parents)

    def _table_of_rows(self, plate: Plate) -> Table:
        readers = {
            table: node.name
            for node in self.graph.nodes.values()
            if plate.name in self.graph.plates.closure(node.plates) and (table := self.read_by.get(node.name))
        }
        if len(tables := list(readers) or self.tables) == 1:
            return tables[0]
        found = " and ".join(f"{name} reads {table.name}" for table, name in readers.items())
        found = found or ("no node on it reads one" if tables else "the spec has no data")
        hint = "a node from another source belongs on a plate that this one is within" if readers else None
        raise InputError(f"plate {plate.name} is the rows of one source, but {found}", hint=hint)

    def _of_columns(self, plate: Plate) -> Levels:
        sightings = [(table, table.labels(c)) for table, c in _columns_of(self.graph.plates, plate.name, self.tables)]
        sightings = sightings or self._named_by_nodes(plate)
        labels = list(dict.fromkeys(label for _, (_, spelled) in sightings for label in spelled))
        if not labels:
            headers = [header for table in self.tables for header in table.headers]
            hint = "name its column with `column:`, or give it labels, a size or rows: true"
            if headers:
                hint = suggest(str(plate.column), headers) or f"{hint}; the columns are {listing(headers, 20)}"
            where = " or ".join(table.name for table in self.tables) or "the data, of which the spec has none"
            raise InputError(f"plate {plate.name} finds no values in a column {plate.column} of {where}", hint=hint)
        is_numeric = not np.isnan(list(map(label_number, labels))).any()
        if is_numeric:
            labels.sort(key=lambda label: (label_number(label), label))
        if not plate.ancestors:
            return Levels(tuple(labels), np.arange(len(labels)), {}, is_numeric)
        code_of = {label: code for code, label in enumerate(labels)}
        found = []
        for table, (given, spelled) in sightings:
            if (parents := self._parents_at_rows(plate, table)) is not None:
                rows = np.stack([*parents.values(), np.array([*map(code_of.get, spelled), -1])[given]])
                found.append(rows[:, (rows >= 0).all(axis=0)])
        if not found:
            raise InputError(
                f"plate {plate.name} is within {listing(plate.ancestors)}, but no source has all their columns"
            )
        *of_parents, codes = np.concatenate(found, axis=1)
        parents = dict(zip(plate.ancestors, of_parents, strict=True))
        first, _ = keys.distinct(
            self.layout.key(self.graph.plates.innermost(plate.ancestors), parents) * len(labels) + codes
        )
        return Levels(tuple(labels), codes[first], {name: of[first] for name, of in parents.items()}, is_numeric)

    def _named_by_nodes(self, plate: Plate) -> list[tuple[Table, Labels]]:
        """For a plate with no column of its own: the values of the nodes that hold its levels."""
        return [
            (table, Rows(table).labels(reading.expression))
            for node in self.graph.nodes.values()
            if node.level_of
            and self.graph.plates[node.level_of].base == plate.name
            and (table := self.read_by.get(node.name))
            for reading in node.readings
        ]
