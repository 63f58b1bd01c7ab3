"""Applies a source's `rename` and `wide` to a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cogspec.data import arrays
from cogspec.data.sheet import Column, Sheet, absent_column, clean_header
from cogspec.errors import InputError
from cogspec.spec.schema import Wide


def check_renames(sheets: Sequence[Sheet], renames: Mapping[str, str], name: str) -> None:
    """Refuse a rename that fits no file. Data that already use the new name need none."""
    for old, new in renames.items():
        if not any(sheet.matching(old) or sheet.matching(new) for sheet in sheets):
            raise absent_column(f"{old or 'without a header'} to rename", name, sheets[0].headers, near=old)


def renamed(sheet: Sheet, renames: Mapping[str, str]) -> Sheet:
    """The empty header stands for the first unnamed column, such as R's row names."""
    new_names = {}
    for old, new in renames.items():
        if found := sheet.matching(old):
            new_names[id(sheet.column(old) if old.strip() else found[0])] = clean_header(new)
    columns = [replace(column, header=new_names.get(id(column), column.header)) for column in sheet.columns]
    return replace(sheet, columns=columns)


def lengthened(sheet: Sheet, wide: Wide, ids: Sequence[str]) -> Sheet:
    """One row for each cell of the grid, in reading order."""
    kept = list({id(column): column for column in map(sheet.column, ids)}.values())
    grid = [sheet.column(column.header) for column in sheet.columns if not any(column is other for other in kept)]
    if not grid:
        raise InputError(f"wide: every column of {sheet.name} is listed under id, so none is left for {wide.values}")
    if len({wide.names, wide.values} - {column.header for column in kept}) < 2:
        raise InputError("wide: names and values must differ from each other and from the id columns")
    rows, places = np.divmod(np.arange(len(sheet) * len(grid)), len(grid))
    parts = [column.cells for column in grid]
    if len({cells.type for cells in parts}) > 1:
        parts = [arrays.as_text(cells) for cells in parts]
    headers = arrays.text_array(column.header for column in grid)
    values = pa.concat_arrays(parts).take(arrays.from_numpy(places * len(sheet) + rows))
    columns = [
        *(replace(column, cells=column.cells.take(arrays.from_numpy(rows))) for column in kept),
        Column(wide.names, headers.take(arrays.from_numpy(places)), missing=frozenset()),
        replace(grid[0], header=wide.values, cells=values),
    ]
    return replace(sheet, columns=columns, lines=sheet.lines[rows])
