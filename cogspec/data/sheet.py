"""The cells of one file under their headers, and what each column's cells mean."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from cogspec.data import arrays
from cogspec.data.numerals import Notation
from cogspec.errors import InputError, listing, shortened, suggest
from cogspec.spec.labels import canonical_label

MISSING_CODES = frozenset({"", "NA", "NaN", "?"})

_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")


class NoRows(InputError):
    """A file with no data in it, which a glob may pass over."""


def clean_header(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").strip())


def cell_text(value: object) -> str:
    """A typed cell as text, with whole numbers in full so that they serve as labels."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(float(value)) < 1e18 else str(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class Column:
    header: str
    """Empty for an unnamed column."""
    cells: pa.Array
    """Text without nulls, or integers or floats where the source has types."""
    missing: frozenset[str] = MISSING_CODES
    notation: Notation = Notation()

    def text(self, row: int) -> str:
        return cell_text(self.cells[row].as_py()).strip()

    def numbers(self) -> np.ndarray:
        """NaN where a cell is missing, and infinite where it is not a finite number."""
        if arrays.is_text(self.cells):
            texts = arrays.trimmed(self.cells)
            values = self.notation.read_all(texts)
            values[arrays.is_among(texts, self.missing)] = np.nan
        else:
            values = np.full(len(self.cells), np.nan)
            values[arrays.to_mask(self.cells.is_valid())] = arrays.to_numpy(self.cells.drop_null(), np.float64)
        # A numeric code matches by value, because SPSS writes -99 as -99.00.
        codes = np.array([Notation().read(code) for code in self.missing if any(map(str.isdigit, code))])
        values[np.isin(values, codes[np.isfinite(codes)])] = np.nan
        return values

    def labels(self) -> tuple[np.ndarray, list[str | None]]:
        """Codes into a list of labels, which may repeat a label and has None for missing."""
        codes, values = arrays.distinct(self.cells)
        missing = {canonical_label(code) for code in self.missing}
        labels: list[str | None] = []
        for value in values.to_pylist():
            text = cell_text(value).strip()
            is_decimal = self.notation.mark == "," and _DECIMAL_COMMA.fullmatch(text)
            label = canonical_label(text.replace(",", ".") if is_decimal else text)
            labels.append(None if label in missing or text in missing else label)
        return codes, labels


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: list[Column]
    lines: np.ndarray
    """Where each row stands in the original, counting from 1."""
    line_word: str = "row"
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns if column.header]

    def locate(self, row: int) -> str:
        return f"{self.name} {self.line_word} {self.lines[row]}"

    def matching(self, name: str) -> list[Column]:
        name = clean_header(name)
        exact = [column for column in self.columns if column.header == name]
        return exact or [column for column in self.columns if column.header.casefold() == name.casefold()]

    def column(self, name: str) -> Column:
        found = self.matching(name)
        if not found:
            raise absent_column(name, self.name, self.headers)
        if len(found) > 1:
            spellings = list(dict.fromkeys(column.header for column in found))
            hint = f"write one of {listing(spellings)}" if len(spellings) > 1 else "give each column its own header"
            raise InputError(f"{self.name} has {len(found)} columns named {name}", hint=hint)
        return found[0]


def absent_column(name: str, table: str, headers: Sequence[str], near: str | None = None) -> InputError:
    hint = suggest(near or name, headers) or f"its columns are {listing(map(shortened, headers), most=20)}"
    return InputError(f"{table} has no column {name}", hint=hint)
