"""Reads CSV, TSV and other delimited text, keeping every cell as text and every row's line number."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cogspec.data import arrays
from cogspec.data.dialect import Dialect, line_offset, sniff, split
from cogspec.data.filler import MOST_FOOTER_ROWS, without_filler
from cogspec.data.layout import counted, filled, header_notes, padded_headers
from cogspec.data.sheet import Column, NoRows, Sheet
from cogspec.errors import InputError, shortened
from cogspec.spec.decoding import decode

_QUOTED = rb'"(?:[^"]++|"")*+"'
_QUOTED_IN_ONE_LINE = rb'"(?:[^"\n]++|"")*+"'
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x07\x0e-\x19]")
_BLOCK_BYTES = 16 * 2**20


def read_delimited(path: Path, name: str) -> Sheet:
    data = _as_utf8(path.read_bytes(), name)
    dialect = sniff(data)
    if dialect is None:
        raise NoRows(f"{name} is empty")
    body_start = line_offset(data, dialect.lines_before_body)
    _check_quotes(_without_padding(data[:body_start], dialect.delimiter), dialect, name, first_line=1)
    body = _without_padding(data[body_start:], dialect.delimiter)
    del data
    if not body:
        raise NoRows(f"{name} has a header but no rows of data")
    cells, misfits = _parse(body, dialect, name)
    lines = np.arange(len(cells[0]) + len(misfits)) + dialect.lines_before_body + 1
    if b'"' in body and (body.count(b"\n") != len(lines) or any(_ends_in_newline(column) for column in cells)):
        _check_quotes(body, dialect, name, dialect.lines_before_body + 1)
        lines += _line_breaks_before(cells, misfits)
    del body
    notes = header_notes(dialect.header, dialect.above, "line", dialect.header_line)
    ragged = _ragged_lines(misfits, lines, dialect)
    if misfits:
        cells = _with_misfits(cells, misfits, dialect)
    columns = [Column(*pair) for pair in zip(padded_headers(dialect.header, len(cells)), cells, strict=True)]
    sheet = without_filler(Sheet(name, columns, lines, "line", dialect.delimiter, notes))
    for line, text in ragged.items():
        # A footnote may be short of cells, and is gone by now.
        if line in sheet.lines or len(split(text, dialect.delimiter)) > len(dialect.header):
            raise _ragged_error(f"{name} line {line}", text, dialect)
    return sheet


def _as_utf8(raw: bytes, name: str) -> bytes:
    """The text with one newline after each line."""
    decoded = decode(raw)
    data = (decoded or "").encode()
    if decoded is None or b"\0" in data or _CONTROL_CHARACTER.search(data, 0, 4096):
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252",
            hint="save it as CSV in UTF-8; a workbook's name must end in .xlsx, and a Parquet file's in .parquet",
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def _without_padding(body: bytes, delimiter: str) -> bytes:
    """Remove the spaces that Arrow would misread: runs that align columns, and those before an opening quote."""
    if delimiter == " ":
        return re.sub(rb"(?m)(%b)|^ +| +$|( ) +" % _QUOTED, rb"\1\2", body)
    if b' "' not in body:
        return body
    return re.sub(rb"(?<![^%b\n]) *+(%b)" % (re.escape(delimiter.encode()), _QUOTED), rb"\1", body)


def _parse(body: bytes, dialect: Dialect, name: str) -> tuple[list[pa.Array], dict[int, str]]:
    """The columns of the rows of the usual width, and the text of the other rows by their index."""
    misfits: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(dialect.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            # Arrow numbers rows only on one thread, and a row must fit in a block.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, arrays.TEXT), check_utf8=False),
        )
    except pa.ArrowException as error:
        _check_quotes(body, dialect, name, dialect.lines_before_body + 1)
        raise InputError(f"{name} cannot be read as a table: {shortened(str(error), 200)}") from None
    chunked = table.columns
    del table
    # Popping frees each column's chunks as soon as they are joined.
    return [_joined(chunked.pop(0)) for _ in names], misfits


def _joined(column: pa.ChunkedArray) -> pa.Array:
    return pa.concat_arrays(column.chunks or [arrays.text_array([])])


def _ends_in_newline(cells: pa.Array) -> bool:
    return len(cells) > 0 and bool(cells[-1].as_py().endswith("\n"))


def _check_quotes(text: bytes, dialect: Dialect, name: str, first_line: int) -> None:
    """Refuse a stray opening quote, with which Arrow would fold the following rows into one cell."""
    delimiter = re.escape(dialect.delimiter.encode())
    pieces = [
        rb'[^"]++',
        rb'(?<=[^%b\n])"' % delimiter,
        rb"%b(?= *[%b\n])" % (_QUOTED, delimiter),
        _QUOTED_IN_ONE_LINE,
    ]
    sound = re.match(rb"(?:%b)*+" % b"|".join(pieces), text)
    if sound and sound.end() < len(text):
        line = first_line + text.count(b"\n", 0, sound.end())
        raise InputError(
            f"{name} line {line}: a cell opens with a quotation mark that is not closed",
            hint='remove the mark, or put the whole cell in quotes and double the marks inside it ("")',
        )


def _line_breaks_before(cells: list[pa.Array], misfits: dict[int, str]) -> np.ndarray:
    """For each row, the number of line breaks inside the cells of the rows above it."""
    breaks = np.zeros(len(cells[0]) + len(misfits), np.int64)
    regular = np.delete(np.arange(len(breaks)), list(misfits))
    for column in cells:
        if arrays.may_contain(column, "\n"):
            breaks[regular] += arrays.to_numpy(pc.count_substring(column, "\n"), np.int64)
    breaks[list(misfits)] = [text.count("\n") for text in misfits.values()]
    return np.cumsum(breaks) - breaks


def _ragged_lines(misfits: dict[int, str], lines: np.ndarray, dialect: Dialect) -> dict[int, str]:
    """The first lines that differ from the header by more than empty or unnamed cells at the end."""
    rows = ((index, split(text, dialect.delimiter)) for index, text in misfits.items())
    ragged = (index for index, row in rows if filled(row) and not dialect.fits(row))
    return {int(lines[index]): misfits[index] for index in islice(ragged, MOST_FOOTER_ROWS + 1)}


def _with_misfits(cells: list[pa.Array], misfits: dict[int, str], dialect: Dialect) -> list[pa.Array]:
    """Put back the rows that were set aside, padded or cut to the table's width."""
    rows = [split(text, dialect.delimiter) for text in misfits.values()]
    order = np.empty(len(cells[0]) + len(rows), np.int64)
    order[np.delete(np.arange(len(order)), list(misfits))] = np.arange(len(cells[0]))
    order[list(misfits)] = np.arange(len(cells[0]), len(order))
    cells = cells + [arrays.repeated("", len(cells[0]))] * (len(dialect.header) - len(cells))
    restored = [
        arrays.text_array(row[place] if place < len(row) else "" for row in rows) for place in range(len(cells))
    ]
    return [pa.concat_arrays(pair).take(arrays.from_numpy(order)) for pair in zip(cells, restored, strict=True)]


def _ragged_error(place: str, text: str, dialect: Dialect) -> InputError:
    row = split(text, dialect.delimiter)
    if len(row) < dialect.named_width:
        hint = "give the row a cell for every column, empty where a value is missing, or delete the row"
    else:
        hint = "name every column, and put quotes round a cell that contains the delimiter"
    sizes = f"{counted(len(row), 'cell')}, but the header in line {dialect.header_line} has {len(dialect.header)}"
    return InputError(f"{place} has {sizes}: {shortened(text)}", hint=hint)
