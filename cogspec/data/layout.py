"""Finds the header of a grid of text, under any titles."""

from collections.abc import Sequence

from cogspec.data.numerals import looks_numeric
from cogspec.data.sheet import MISSING_CODES, clean_header

SAMPLE_ROWS = 100
_ROWS_OF_EVIDENCE = 20

type Row = Sequence[str]


def filled(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row) if cell.strip()]


def find_header(rows: Sequence[Row]) -> int:
    """The index of the header among a file's first rows, not all blank: the first, unless it is shown to be a title."""
    sizes = [len(filled(row)) for row in rows]
    used = [index for index, size in enumerate(sizes) if size]
    header = used[0]
    for order, index in enumerate(used[1:-1], start=1):
        above = [rows[earlier] for earlier in used[:order] if earlier >= header]
        below = [rows[later] for later in used[order + 1 : order + 1 + _ROWS_OF_EVIDENCE]]
        is_wider = sizes[index] > max(sizes[header:index])
        is_set_apart = not sizes[index - 1] and sizes[index + 1] > 0
        follows_comments = all(row[0].startswith("#") for row in above) and not rows[index][0].startswith("#")
        if _is_better_header(rows[index], above, below, is_wider, is_set_apart or follows_comments):
            header = index
    return header


def _is_better_header(row: Row, above: Sequence[Row], below: Sequence[Row], is_wider: bool, is_set_apart: bool) -> bool:
    """Whether `row` heads the rows below it, which makes titles of `above`, the header so far and its rows."""
    if not (is_wider or is_set_apart):
        return False
    own, rival = filled(row), filled(above[0])
    outgrows_rival = is_wider and 2 * sum(not set(filled(later)) <= set(rival) for later in below) > len(below)
    if any(_is_value(row[place]) for place in own):
        # Numbers can head a grid (person, 1, 2, 3), but only a plain title gives way to them.
        is_plain_title = len(rival) == 1 or (is_set_apart and 2 * len(rival) <= len(own))
        return outgrows_rival and is_plain_title and rival[-1] < own[-1] and not looks_numeric(row[0].strip())
    heads_numbers = any(_has_number(below, place) and not _has_number(above[1:], place) for place in own)
    if heads_numbers:
        return outgrows_rival or is_set_apart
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


def padded_headers(header: Row, width: int) -> list[str]:
    return [clean_header(cell) for cell in header[:width]] + [""] * (width - len(header))
