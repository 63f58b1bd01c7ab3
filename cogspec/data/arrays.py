"""Moves data between Arrow, NumPy and Python.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` all import pandas, which takes half a second, so these go by buffers.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()


def text_array(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    return pa.Array.from_buffers(TEXT, len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))])


def from_numpy(values: np.ndarray) -> pa.Array:
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def to_numpy(array: pa.Array, dtype: type[np.generic]) -> np.ndarray:
    """A read-only view of a numeric array that has no nulls."""
    if not len(array):
        return np.empty(0, dtype)
    array = array.cast(pa.from_numpy_dtype(dtype), safe=False)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def to_mask(flags: pa.Array) -> np.ndarray:
    return to_numpy(flags, np.uint8).astype(bool)


def as_text(array: pa.Array) -> pa.Array:
    """Every cell as text, a null as empty text."""
    return pc.coalesce(array.cast(TEXT), text_array([""])[0])


def is_text(array: pa.Array) -> bool:
    return bool(array.type == TEXT)


def trimmed(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(texts)


def is_among(texts: pa.Array, wanted: Iterable[str]) -> np.ndarray:
    return to_mask(pc.is_in(texts, value_set=text_array(wanted)))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return to_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def may_contain(texts: pa.Array, character: str) -> bool:
    """A quick look at the raw bytes, which lets most columns skip a search cell by cell."""
    data = texts.buffers()[2]
    return data is not None and bool((np.frombuffer(data, np.uint8) == ord(character)).any())


def distinct(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Codes into the distinct values, and those values."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return to_numpy(encoded.indices, np.int32), encoded.dictionary


def repeated(text: str, times: int) -> pa.Array:
    return text_array([text]).take(from_numpy(np.zeros(times, np.int8)))
