"""Drops the rows under a header that hold no data: blanks, repeated headers, footnotes and totals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cogspec.data import arrays
from cogspec.data.layout import counted, filled
from cogspec.data.numerals import choose_notations, looks_numeric
from cogspec.data.sheet import Column, Sheet
from cogspec.errors import listing

MOST_FOOTER_ROWS = 20

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "sd", "se", "sem"}
_SUMMARY_WORDS |= {"summe", "gesamt", "mittelwert", "somme", "moyenne", "totale", "totaal", "gemiddelde", "promedio"}


def without_filler(sheet: Sheet) -> Sheet:
    blank = _rows_reading(sheet, [(column, [""]) for column in sheet.columns])
    blank_lines = sheet.lines[blank]
    sheet = _without(sheet, blank, "blank row")
    named = [column for column in sheet.columns if column.header]
    # In a single column, or under numeric headers, filler cannot be told from data.
    if len(named) < 2 or not len(sheet):
        return sheet
    if not all(looks_numeric(column.header) for column in named):
        spellings = [(column, [column.header, f"\ufeff{column.header}"]) for column in named]
        sheet = _without(sheet, _rows_reading(sheet, spellings), "repeated header")
    return _without_totals(_without(sheet, _footnotes(sheet, blank_lines), "footnote"))


def _without(sheet: Sheet, rows: np.ndarray, kind: str) -> Sheet:
    if not len(rows):
        return sheet
    is_kept = np.ones(len(sheet), bool)
    is_kept[rows] = False
    mask = arrays.from_numpy(is_kept)
    columns = [replace(column, cells=column.cells.filter(mask)) for column in sheet.columns]
    places = f"{sheet.line_word}{'s' * (len(rows) > 1)} {listing(sheet.lines[rows], most=5)}"
    notes = [*sheet.notes, f"skipped {counted(len(rows), kind)} ({places})"]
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


def _last_rows(sheet: Sheet) -> range:
    return range(len(sheet) - 1, max(0, len(sheet) - 1 - MOST_FOOTER_ROWS), -1)


def _footnotes(sheet: Sheet, blank_lines: np.ndarray) -> np.ndarray:
    """Sentences at the end that fill only the first column, below a blank row."""
    first = len(sheet)
    for row in _last_rows(sheet):
        # Three words, so that the name of a new participant who has no data yet is not taken for one.
        text = sheet.columns[0].text(row)
        is_prose = len(text.split()) >= 3 or ":" in text or text.startswith(("#", "*"))
        if not is_prose or filled([column.text(row) for column in sheet.columns]) != [0]:
            break
        if sheet.lines[row] - 1 in blank_lines:
            first = row
    return np.arange(first, len(sheet))


def _without_totals(sheet: Sheet) -> Sheet:
    """Drop closing rows named Total or the like if the arithmetic bears the name out. Else only point them out."""
    first = len(sheet)
    for row in _last_rows(sheet):
        if sheet.columns[0].text(row).casefold().removesuffix(":") not in _SUMMARY_WORDS:
            break
        first = row
    if first == len(sheet):
        return sheet
    name = sheet.columns[0].text(first)
    if len(_rows_reading(sheet, [(sheet.columns[0], [name])])) > 1:
        return sheet
    if first > 1 and any(_sums_up(sheet, row, first) for row in range(first, len(sheet))):
        return _without(sheet, np.arange(first, len(sheet)), "summary row")
    note = f'kept {sheet.line_word} {sheet.lines[first]}, "{name}", as data; if it is a summary, drop it with where'
    return replace(sheet, notes=[*sheet.notes, note])


def _sums_up(sheet: Sheet, row: int, data_rows: int) -> bool:
    """Whether the row's numbers, of which there must be one, are all the sums or all the means of their columns."""
    notations = choose_notations([column.cells for column in sheet.columns], sheet.delimiter)
    stated, sums, means = [], [], []
    for column, notation in zip(sheet.columns, notations, strict=True):
        values = replace(column, notation=notation).numbers()
        above = values[:data_rows][np.isfinite(values[:data_rows])]
        if np.isfinite(values[row]) and len(above):
            stated.append(values[row])
            sums.append(above.sum())
            means.append(above.mean())
    # Spreadsheets save a summary as it is shown, often to two decimals.
    return bool(stated) and any(np.allclose(stated, exact, rtol=0, atol=0.00501) for exact in (sums, means))
