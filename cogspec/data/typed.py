"""Reads tables that come with their headers and types: Parquet files, DataFrames and mappings of columns."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cogspec.data import arrays
from cogspec.data.sheet import Column, Sheet, cell_text, clean_header
from cogspec.errors import InputError, listing, shortened

_UNNAMED_INDEX = "__index_level_"


def read_parquet(path: Path, name: str) -> Sheet:
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file).read()
        table.validate(full=True)
        columns = [
            Column(clean_header(header), _from_arrow(cells.combine_chunks()))
            for header, cells in zip(table.column_names, table.columns, strict=True)
            if not header.startswith(_UNNAMED_INDEX) and table.num_rows
        ]
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as Parquet: {shortened(str(error), 200)}") from None
    return Sheet(name, columns, np.arange(table.num_rows) + 1)


def read_frame(frame: Any) -> Sheet:
    if frame.columns.nlevels > 1:
        raise InputError("the DataFrame has several levels of column names", hint="give each column one name")
    levels = [
        (header, frame.index.get_level_values(place))
        for place, header in enumerate(frame.index.names)
        if header is not None and header not in frame.columns
    ]
    columns = [Column(_header(header), _from_values(values)) for header, values in [*levels, *frame.items()]]
    return Sheet("the DataFrame", columns, np.arange(len(frame)) + 1)


def read_mapping(mapping: Mapping[Any, Any], name: str) -> Sheet:
    """Lists are columns of one length, and a scalar is a constant column."""
    lists = {}
    for header, values in mapping.items():
        dimensions = getattr(values, "ndim", int(isinstance(values, Iterable) and not isinstance(values, str | bytes)))
        if dimensions > 1 or isinstance(values, Mapping | set):
            raise InputError(f"column {header} of {name} must be a flat list or a single value")
        if dimensions:
            lists[header] = _from_values(values)
    lengths = {len(cells) for cells in lists.values()} or {1 if mapping else 0}
    if len(lengths) > 1:
        sizes = listing(f"{header} has {len(cells)}" for header, cells in lists.items())
        raise InputError(f"the columns of {name} differ in length: {sizes}", hint="write null for a missing value")
    length = lengths.pop()
    columns = [
        Column(_header(header), lists[header] if header in lists else arrays.repeated(cell_text(values), length))
        for header, values in mapping.items()
    ]
    return Sheet(name, columns, np.arange(length) + 1)


def _header(key: object) -> str:
    return clean_header(cell_text(key))


def _from_values(values: Any) -> pa.Array:
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize <= 8 and not np.ma.isMA(values):
        return _from_arrow(arrays.from_numpy(np.array(values)))
    if hasattr(values, "isna"):
        is_missing = np.asarray(values.isna())
        values = values.astype(object).to_numpy(copy=True)
        values[is_missing] = None
    return arrays.text_array(map(cell_text, values.tolist() if hasattr(values, "tolist") else values))


def _from_arrow(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type):
        return cells
    try:
        # Single precision goes by way of text too, so that its 0.1 stays 0.1 and not 0.10000000149.
        texts = arrays.as_text(cells)
    except pa.ArrowException:
        return arrays.text_array(map(cell_text, cells.to_pylist()))
    return texts.cast(pa.float64()) if pa.types.is_floating(cells.type) and not cells.null_count else texts
