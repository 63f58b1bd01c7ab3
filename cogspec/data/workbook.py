"""Reads one sheet of an Excel or OpenDocument workbook."""

from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cogspec.data import arrays
from cogspec.data.filler import without_filler
from cogspec.data.layout import SAMPLE_ROWS, filled, find_header, header_notes, padded_headers
from cogspec.data.sheet import Column, NoRows, Sheet, cell_text
from cogspec.errors import InputError, listing, shortened, suggest


def read_workbook(path: Path, name: str, wanted: str | None) -> Sheet:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            title = _choose_sheet(workbook, name, wanted)
            has_others = len(workbook.sheet_names) > 1
            worksheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            first_row = worksheet.start[0] + 1 if worksheet.start else 1
            rows = [[_shown(cell) for cell in row] for row in worksheet.to_python()]
    except CalamineError as error:
        raise InputError(
            f"{name} cannot be read as a workbook: {shortened(str(error), 200)}",
            hint="save it again as .xlsx without a password; if it is really text, end its name in .csv",
        ) from None
    if has_others:
        name = f"{name} sheet {title}"
    sample = rows[:SAMPLE_ROWS]
    if not any(map(filled, sample)):
        raise NoRows(f"{name} is empty", hint="choose another with sheet:" if has_others else None)
    index = find_header(sample)
    header, body = rows[index], rows[index + 1 :]
    notes = ["is the first of several; choose another with sheet:"] if has_others and wanted is None else []
    notes += header_notes(header, rows[:index], "row", first_row + index)
    columns = [
        Column(text, arrays.text_array(row[place] for row in body))
        for place, text in enumerate(padded_headers(header, len(header)))
    ]
    lines = np.arange(len(body)) + first_row + index + 1
    return without_filler(Sheet(name, columns, lines, notes=notes))


def _choose_sheet(workbook: CalamineWorkbook, name: str, wanted: str | None) -> str:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    if not titles:
        raise NoRows(f"{name} has no worksheet")
    if wanted is None:
        return next((sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible), titles[0])
    for title in titles:
        if title.strip().casefold() == wanted.strip().casefold():
            return title
    raise InputError(f"{name} has no sheet {wanted}", hint=suggest(wanted, titles) or f"it has {listing(titles)}")


def _shown(cell: object) -> str:
    """The cell as Excel would save it in a CSV file, but with all its digits."""
    return str(cell).upper() if isinstance(cell, bool) else cell_text(cell)
