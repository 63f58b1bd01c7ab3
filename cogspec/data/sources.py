"""Turns one entry of a spec's `data` into a Table."""

import glob
import os
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cogspec.data import arrays
from cogspec.data.delimited import read_delimited
from cogspec.data.layout import counted
from cogspec.data.numerals import choose_notations, describe_notation
from cogspec.data.reshape import check_renames, lengthened, renamed
from cogspec.data.sheet import MISSING_CODES, Column, NoRows, Sheet
from cogspec.data.table import Table
from cogspec.data.typed import read_frame, read_mapping, read_parquet
from cogspec.errors import InputError, listing, suggest
from cogspec.spec.schema import Source

FILE_COLUMN = "file"

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_OTHER_FORMATS = {
    ".json",
    ".jsonl",
    ".sav",
    ".dta",
    ".rds",
    ".rdata",
    ".mat",
    ".psydat",
    ".edat2",
    ".edat3",
    ".zip",
    ".gz",
}
_EXCEL_LOCK_PREFIX = "~$"


def read_source(source: Source, folder: Path, replacement: object | None = None) -> Table:
    """Read a source and apply all its keys but `where`.

    `source.file` is relative to `folder`. A `replacement` stands in for the file or the inline values: a path or glob
    relative to the current directory, a pandas DataFrame, or a mapping from column names to lists, arrays or scalars.
    """
    if isinstance(replacement, str | os.PathLike):
        # One participant's file can stand in for a glob, and the spec may still read its name.
        was_glob = source.file is not None and _is_glob(source.file, folder)
        return _read_files(os.fspath(replacement), Path(), source, was_glob)
    if replacement is not None:
        sheet = _read_object(replacement)
    elif (source.file is None) == (source.values is None):
        raise InputError("a data source needs either file or values, and not both")
    elif source.sheet is not None and Path(source.file or "").suffix.lower() not in _WORKBOOKS:
        raise InputError(f"sheet applies to workbooks, but {source.file or 'this source'} is not one")
    elif source.file is not None:
        return _read_files(source.file, folder, source, False)
    else:
        sheet = read_mapping(source.values or {}, "the inline values")
    if not len(sheet):
        raise InputError(f"there are no rows in {sheet.name}")
    return _assemble(sheet.name, [(sheet, None)], source, [])


def _read_object(data: object) -> Sheet:
    # A DataFrame cannot exist unless pandas has been imported.
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return read_frame(data)
    if isinstance(data, Mapping):
        return read_mapping(data, "the given values")
    raise InputError(f"data must be a path, a pandas DataFrame or a mapping of columns, not {type(data).__name__}")


def _is_glob(pattern: str, folder: Path) -> bool:
    return any(character in pattern for character in "*?[") and not os.path.exists(folder / pattern)


def _read_files(written: str, folder: Path, source: Source, was_glob: bool) -> Table:
    if "\0" in written:
        raise InputError(f"{written!r} is not a file name")
    pattern = os.path.expanduser(written)
    if not _is_glob(pattern, folder):
        path = folder / pattern
        sheet = _read_file(path, path.name or written, source.sheet)
        needs_stem = was_glob and not sheet.matching(FILE_COLUMN)
        return _assemble(sheet.name, [(sheet, path.stem if needs_stem else None)], source, [])
    found = [Path(match) for match in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]
    found = [path for path in found if not (folder / path).is_dir() and not path.name.startswith(_EXCEL_LOCK_PREFIX)]
    if not found:
        raise InputError(f"no file matches {written}", hint=f"the pattern is relative to {folder.absolute()}")
    stems_differ = len({path.stem for path in found}) == len(found)
    notes = (
        [] if stems_differ else [f"{written}: some files have the same name, so the column file cannot tell them apart"]
    )
    sheets: list[tuple[Sheet, str | None]] = []
    empty = []
    for path in found:
        name = path.name if stems_differ else str(path)
        try:
            sheets.append((_read_file(folder / path, name, source.sheet), path.stem))
        except NoRows:
            empty.append(name)
    if not sheets:
        raise InputError(f"no file that matches {written} has any rows of data")
    if empty:
        notes.append(f"{written}: skipped {counted(len(empty), 'file')} with no rows ({listing(empty)})")
    return _assemble(written, sheets, source, notes)


def _read_file(path: Path, name: str, wanted_sheet: str | None) -> Sheet:
    suffix = path.suffix.lower()
    try:
        _check_is_file(path)
        if suffix in _OTHER_FORMATS:
            raise InputError(f"{name} is not a CSV, TSV, xlsx or Parquet file", hint="export it as CSV")
        if suffix in _WORKBOOKS:
            from cogspec.data.workbook import read_workbook

            sheet = read_workbook(path, name, wanted_sheet)
        else:
            sheet = read_parquet(path, name) if suffix in _PARQUET else read_delimited(path, name)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if not len(sheet):
        raise NoRows(f"{name} has a header but no rows of data")
    return sheet


def _check_is_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a data file", hint=f"to read its files, write {path.name}/*.csv")
    if not path.exists():
        neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
        raise InputError(f"there is no data file {path}", hint=suggest(path.name, neighbours))
    if not path.is_file() and not path.is_fifo():
        raise InputError(f"{path} is not an ordinary file")


def _assemble(name: str, files: Sequence[tuple[Sheet, str | None]], source: Source, notes: list[str]) -> Table:
    """Make one table of sheets, each with the stem for its `file` column if it is to have one."""
    check_renames([sheet for sheet, _ in files], source.rename, name)
    sheets = [_prepare(sheet, stem, source) for sheet, stem in files]
    concerned = defaultdict(list)
    for sheet in sheets:
        for note in sheet.notes:
            concerned[note].append(sheet.name)
    return Table(name, sheets, notes + [f"{listing(names, most=3)}: {note}" for note, names in concerned.items()])


def _prepare(sheet: Sheet, stem: str | None, source: Source) -> Sheet:
    sheet = _without_unnamed(renamed(sheet, source.rename))
    missing = MISSING_CODES | {code.strip() for code in source.missing}
    sheet = replace(sheet, columns=[replace(column, missing=missing) for column in sheet.columns])
    if source.wide:
        ids = [name for name in source.wide.id if stem is None or name != FILE_COLUMN]
        sheet = lengthened(sheet, source.wide, ids)
    sheet = _with_notations(sheet)
    if stem is None:
        return sheet
    notes = list(sheet.notes)
    if FILE_COLUMN in sheet.headers:
        notes.append("has a column named file, as the glob adds; to read either, write rename: {file: another_name}")
    stems = Column(FILE_COLUMN, arrays.repeated(stem, len(sheet)), missing=frozenset())
    return replace(sheet, columns=[*sheet.columns, stems], notes=notes)


def _without_unnamed(sheet: Sheet) -> Sheet:
    skipped = [
        place
        for place, column in enumerate(sheet.columns, start=1)
        if not column.header and not arrays.is_among(arrays.trimmed(arrays.as_text(column.cells)), [""]).all()
    ]
    notes = [f"skipped {counted(len(skipped), 'unnamed column')} (number {listing(skipped)})"] if skipped else []
    return replace(sheet, columns=[column for column in sheet.columns if column.header], notes=sheet.notes + notes)


def _with_notations(sheet: Sheet) -> Sheet:
    notations = choose_notations([column.cells for column in sheet.columns], sheet.delimiter)
    columns = [replace(column, notation=notation) for column, notation in zip(sheet.columns, notations, strict=True)]
    concerned = defaultdict(list)
    for column in columns:
        if remark := describe_notation(column.cells, column.notation, sheet.delimiter):
            concerned[remark].append(column.header)
    notes = [f"{remark} in {listing(headers)}" for remark, headers in concerned.items()]
    return replace(sheet, columns=columns, notes=sheet.notes + notes)
