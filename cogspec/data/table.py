"""Rows of data from one or more files, read a column at a time as numbers or as labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cogspec.data.arrays import repeated
from cogspec.data.numerals import looks_numeric
from cogspec.data.sheet import Column, Sheet, absent_column
from cogspec.errors import InputError, listing, shortened


class Table:
    """A choice of rows from sheets laid end to end. The arrays that it returns are cached and read-only."""

    def __init__(
        self, name: str, sheets: Sequence[Sheet], notes: Sequence[str] = (), rows: np.ndarray | None = None
    ) -> None:
        self.name = name
        self.notes = list(notes)
        self.headers = _merged_headers(sheets)
        self._sheets = list(sheets)
        self._starts = np.cumsum([0, *map(len, sheets)])
        self._rows = rows
        self._numbers: dict[str, np.ndarray] = {}
        self._labels: dict[str, tuple[np.ndarray, list[str]]] = {}

    def __len__(self) -> int:
        return int(self._starts[-1]) if self._rows is None else len(self._rows)

    def has(self, column: str) -> bool:
        """Whether a header matches, exactly or else ignoring case."""
        return any(sheet.matching(column) for sheet in self._sheets)

    def numbers(self, column: str) -> np.ndarray:
        """The column as float64, with NaN for missing. A cell that is not a finite number is an error."""
        if column not in self._numbers:
            values = np.full(self._starts[-1], np.nan)
            for span, part in self._parts(column):
                values[span] = part.numbers()
            values = self._kept(values)
            unreadable = np.flatnonzero(np.isinf(values))
            if len(unreadable):
                raise self._not_a_number(column, unreadable)
            values.flags.writeable = False
            self._numbers[column] = values
        return self._numbers[column]

    def labels(self, column: str) -> tuple[np.ndarray, list[str]]:
        """Codes, -1 for missing, into the column's labels in order of first appearance."""
        if column not in self._labels:
            codes = np.full(self._starts[-1], -1, np.int64)
            known: dict[str, int] = {}
            for span, part in self._parts(column):
                own_codes, own_labels = part.labels()
                shared = [-1 if label is None else known.setdefault(label, len(known)) for label in own_labels]
                codes[span] = np.array(shared, np.int64)[own_codes]
            labels = list(known)
            if self._rows is not None:
                codes, labels = _by_first_appearance(codes[self._rows], labels)
            codes.flags.writeable = False
            self._labels[column] = codes, labels
        return self._labels[column]

    def locate(self, row: int) -> str:
        """Where the row stands in its file, such as "recall.csv line 4"."""
        sheet, own_row = self._origin(row)
        return sheet.locate(own_row)

    def take(self, rows: np.ndarray) -> "Table":
        """The rows at these integer indices, in that order."""
        chosen = self._row_indices()[rows] if len(rows) else np.empty(0, np.int64)
        return Table(self.name, self._sheets, self.notes, chosen)

    def with_blank(self, columns: Sequence[str]) -> "Table":
        """With an empty column for each of these that it lacks."""
        absent = [column for column in dict.fromkeys(columns) if not self.has(column)]
        sheets = [
            replace(sheet, columns=[*sheet.columns, *(Column(name, repeated("", len(sheet))) for name in absent)])
            for sheet in self._sheets
        ]
        return Table(self.name, sheets, self.notes, self._rows) if absent else self

    def _row_indices(self) -> np.ndarray:
        return np.arange(len(self)) if self._rows is None else self._rows

    def _kept(self, values: np.ndarray) -> np.ndarray:
        return values if self._rows is None else values[self._rows]

    def _origin(self, row: int) -> tuple[Sheet, int]:
        index = range(len(self))[row] if self._rows is None else self._rows[row]
        which = int(np.searchsorted(self._starts, index, side="right")) - 1
        return self._sheets[which], int(index - self._starts[which])

    def _parts(self, column: str) -> Iterator[tuple[slice, Column]]:
        """The column in each sheet that still has rows here."""
        if not self.has(column):
            raise absent_column(column, self.name, self.headers)
        is_kept = np.zeros(self._starts[-1], bool)
        is_kept[slice(None) if self._rows is None else self._rows] = True
        for sheet, start in zip(self._sheets, self._starts, strict=False):
            span = slice(start, start + len(sheet))
            if is_kept[span].any():
                yield span, sheet.column(column)

    def _not_a_number(self, name: str, rows: np.ndarray) -> InputError:
        sheet, row = self._origin(int(rows[0]))
        column = sheet.column(name)
        text = column.text(row)
        shown = shortened(text)
        if column.notation.is_unsettled(text):
            fault = "and nothing in the file settles whether that mark sets off decimals or thousands"
            hint = "save the file without thousands separators, and with decimal points"
        elif looks_numeric(text):
            fault = f"but the decimal mark there is a {'comma' if column.notation.mark == ',' else 'point'}"
            hint = "use one decimal mark throughout"
        else:
            fault = "which is not a finite number"
            hint = f'correct it, drop the row with where, or if it means missing add missing: ["{shown}"] to the source'
        others = f" ({len(rows)} such rows)" if len(rows) > 1 else ""
        return InputError(f'{sheet.locate(row)}: column {name} holds "{shown}", {fault}{others}', hint=hint)


def stack(tables: Sequence[Table]) -> Table:
    """The tables' rows one after another, with columns matched by name."""
    if len(tables) == 1:
        return tables[0]
    rows = None
    if any(table._rows is not None for table in tables):
        offsets = np.cumsum([0, *(table._starts[-1] for table in tables)])
        rows = np.concatenate([table._row_indices() + offset for table, offset in zip(tables, offsets, strict=False)])
    name = listing(dict.fromkeys(table.name for table in tables), most=3)
    notes = dict.fromkeys(note for table in tables for note in table.notes)
    return Table(name, [sheet for table in tables for sheet in table._sheets], list(notes), rows)


def _merged_headers(sheets: Sequence[Sheet]) -> list[str]:
    headers: list[str] = []
    for sheet in sheets:
        seen = {header.casefold() for header in headers}
        headers += [header for header in sheet.headers if header.casefold() not in seen]
    return headers


def _by_first_appearance(codes: np.ndarray, labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """Renumber the labels that occur, and drop the rest."""
    # The extra last slot is where the missing code, -1, lands.
    first_row = np.full(len(labels) + 1, len(codes))
    np.minimum.at(first_row, codes, np.arange(len(codes)))
    present = np.flatnonzero(first_row[:-1] < len(codes))
    order = present[np.argsort(first_row[present])]
    renumbered = np.full(len(labels) + 1, -1, np.int64)
    renumbered[order] = np.arange(len(order))
    return renumbered[codes], [labels[code] for code in order.tolist()]
