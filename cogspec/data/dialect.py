"""Works out a text file's delimiter, header and width from its first rows."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from cogspec.data.layout import SAMPLE_ROWS, Row, filled, find_header
from cogspec.data.numerals import looks_numeric

# In order of preference: a comma is the likeliest to occur inside cells.
_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"
_LINE = re.compile(rb"[^\n]*\n")
_DECLARATION = re.compile(rb'"?sep=([\t ,;:|^~])"?[,;\t]*\n', re.IGNORECASE)
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    above: list[Row]
    header: Row
    header_line: int
    lines_before_body: int
    body: list[Row]
    """The first rows under the header, without the blank ones."""

    @cached_property
    def named_width(self) -> int:
        return filled(self.header)[-1] + 1

    @property
    def width(self) -> int:
        """The usual number of cells in a row, which a trailing delimiter can set apart from the header's."""
        widths = Counter(len(row) for row in self.body if self.fits(row))
        return widths.most_common(1)[0][0] if widths else len(self.header)

    def fits(self, row: Row) -> bool:
        """Whether the row reaches every named column and holds nothing beyond the header."""
        return len(row) >= self.named_width and not filled(row[len(self.header) :])

    @property
    def fit(self) -> float:
        return sum(map(self.fits, self.body)) / len(self.body) if self.body else 0.0


def sniff(data: bytes) -> Dialect | None:
    """The dialect of UTF-8 text whose every line ends in a newline, or None if it has only blank rows."""
    if declared := _DECLARATION.match(data):
        return _try(data, declared[1].decode(), start=declared.end())
    tried = [_try(data, delimiter) for delimiter in _DELIMITERS]
    dialects = [dialect for dialect in tried if dialect]
    if len(dialects) < len(tried):
        return None
    if tables := [dialect for dialect in dialects if len(dialect.header) > 1]:
        return max(tables, key=lambda dialect: (dialect.fit, -dialect.header_line))
    spaced = _try(data, " ")
    if spaced and spaced.named_width > 1 and spaced.fit > 0.5 and any(map(looks_numeric, spaced.body[0])):
        return spaced
    return _try(data, _NO_DELIMITER)


def split(line: str, delimiter: str) -> Row:
    return next(csv.reader([line], delimiter=delimiter), [])


def _try(data: bytes, delimiter: str, start: int = 0) -> Dialect | None:
    # jsPsych can put a whole eye-tracking record in one cell.
    csv.field_size_limit(_LONGEST_CELL)
    lines = (line[0].decode() for line in _LINE.finditer(data, start))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    ends = [int(start > 0)]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(ends[0] + reader.line_num)
    if not any(map(filled, rows)):
        return None
    index = find_header(rows)
    header, body = rows[index], [row for row in rows[index + 1 :] if filled(row)]
    if _has_row_names(header, body) and data.startswith(b'"', line_offset(data, ends[index + 1])):
        header = ["", *header]
    return Dialect(delimiter, rows[:index], header, ends[index] + 1, ends[index + 1], body)


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table starts each row with its quoted name, and gives that column no place in the header."""
    is_one_longer = all(len(row) == len(header) + 1 and row[-1].strip() for row in body)
    return bool(body) and is_one_longer and len({row[0] for row in body}) == len(body)


def line_offset(data: bytes, lines: int) -> int:
    """Where the text goes on after so many lines."""
    offset = 0
    for _ in range(lines):
        offset = data.index(b"\n", offset) + 1
    return offset
