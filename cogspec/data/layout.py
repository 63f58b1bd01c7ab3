"""Finds the table in a grid of text: the header under any titles, and the rows that hold no data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cogspec.data import arrays
from cogspec.data.numerals import looks_numeric
from cogspec.data.sheet import MISSING_CODES, Column, Sheet, clean_header
from cogspec.errors import listing

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 50
_ROWS_OF_EVIDENCE = 20

type Row = Sequence[str]


def filled(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row) if cell.strip()]


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header among a file's first rows, not all blank: the first, unless it is shown to be a title."""
    used = [index for index, row in enumerate(rows) if filled(row)]
    header = used[0]
    for order, index in enumerate(used[1:_MOST_TITLE_ROWS], start=1):
        below = [rows[later] for later in used[order + 1 : order + 1 + _ROWS_OF_EVIDENCE]]
        is_set_apart = not filled(rows[index - 1]) and index + 1 in used
        above = [rows[earlier] for earlier in used[:order] if earlier >= header]
        if below and _is_better_header(rows[index], above, below, is_set_apart):
            header = index
    return header


def _is_better_header(row: Row, above: Sequence[Row], below: Sequence[Row], is_set_apart: bool) -> bool:
    """Whether `row` heads the rows below it, which makes titles of `above`, the header so far and its rows."""
    own, rival = filled(row), filled(above[0])
    is_wider = len(own) > max(len(filled(earlier)) for earlier in above)
    is_comment = all(earlier[0].startswith("#") for earlier in above) and not row[0].startswith("#")
    if not (is_wider or is_set_apart or is_comment):
        return False
    outgrows_rival = is_wider and 2 * sum(not set(filled(later)) <= set(rival) for later in below) > len(below)
    if any(_is_value(row[place]) for place in own):
        # Numbers can head a grid (person, 1, 2, 3), but only a plain title gives way to them.
        is_plain_title = len(rival) == 1 or (is_set_apart and 2 * len(rival) <= len(own))
        return outgrows_rival and is_plain_title and rival[-1] < own[-1] and not looks_numeric(row[0].strip())
    heads_numbers = any(_has_number(below, place) and not _has_number(above[1:], place) for place in own)
    if heads_numbers:
        return outgrows_rival or is_set_apart or is_comment
    return outgrows_rival and 2 * len(rival) <= len(own) and rival[-1] < own[-1]


def _is_value(cell: str) -> bool:
    return cell.strip() in MISSING_CODES or looks_numeric(cell.strip())


def _has_number(rows: Sequence[Row], place: int) -> bool:
    return any(place < len(row) and looks_numeric(row[place].strip()) for row in rows)


def header_notes(header: Row, above: Sequence[Row], word: str, line: int) -> list[str]:
    notes = []
    if titles := sum(bool(filled(row)) for row in above):
        notes.append(f"skipped {counted(titles, 'title row')} above the header in {word} {line}")
    if all(looks_numeric(header[place].strip()) for place in filled(header)):
        notes.append(f"took {word} {line} for the header, though it holds only numbers")
    return notes


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def without_filler(sheet: Sheet) -> Sheet:
    """Drop blank rows, and the headers that repeat where files were pasted together."""
    blank = _rows_reading(sheet, [(column, [""]) for column in sheet.columns])
    named = [column for column in sheet.columns if column.header]
    # In a single column, or under numeric headers, a row of data can equal the header by chance.
    can_repeat = len(named) > 1 and not all(looks_numeric(column.header) for column in named)
    spellings = [(column, [column.header, f"\ufeff{column.header}"]) for column in named]
    repeats = _rows_reading(sheet, spellings) if can_repeat else blank[:0]
    is_kept = np.ones(len(sheet), bool)
    is_kept[blank] = is_kept[repeats] = False
    if is_kept.all():
        return sheet
    notes = list(sheet.notes)
    for rows, kind in ((blank, "blank row"), (repeats, "repeated header")):
        if len(rows):
            places = f"{sheet.line_word}{'s' * (len(rows) > 1)} {listing(sheet.lines[rows], most=5)}"
            notes.append(f"skipped {counted(len(rows), kind)} ({places})")
    mask = arrays.from_numpy(is_kept)
    columns = [replace(column, cells=column.cells.filter(mask)) for column in sheet.columns]
    return replace(sheet, columns=columns, lines=sheet.lines[is_kept], notes=notes)


def _rows_reading(sheet: Sheet, wanted: Sequence[tuple[Column, Sequence[str]]]) -> np.ndarray:
    """The rows in which every one of the columns holds one of the texts given for it."""
    rows = np.arange(len(sheet))
    for column, texts in wanted:
        cells = column.cells if len(rows) == len(sheet) else column.cells.take(arrays.from_numpy(rows))
        rows = rows[arrays.is_among(arrays.trimmed(cells), texts)]
        if not len(rows):
            break
    return rows


def padded_headers(header: Row, width: int) -> list[str]:
    return [clean_header(cell) for cell in header[:width]] + [""] * (width - len(header))
