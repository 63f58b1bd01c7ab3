"""Bytes to text, for specs and data alike."""

import math

import charset_normalizer

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(raw: bytes) -> str | None:
    """The text, or None if it is not UTF-8, UTF-16 or Windows-1252."""
    # The library scores how much a reading looks like prose, which a table does not. By that score it refuses a
    # column of accented names, and prefers "â‚¬5" to "€5". So it has no threshold here, and the list's order decides.
    readings = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    return None if best is None else str(best)
