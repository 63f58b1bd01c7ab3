"""Grouping by integer keys, in linear time where the keys are small."""

from collections.abc import Sequence

import numpy as np

from cogspec.ir.primitives import Array


def combine(parts: Sequence[tuple[Array, int]]) -> Array:
    """One key from several codes, each given with its number of possible values. The first is the most significant."""
    key = np.zeros((), dtype=np.int64)
    for index, (codes, count) in enumerate(parts):
        key = codes if index == 0 else key * count + codes
    return key


def distinct(keys: Array) -> tuple[Array, Array]:
    """For the distinct keys in ascending order: where each first occurs, and which of them every key is."""
    if keys.size and int(keys.max()) < 4 * keys.size + 1000:
        first = np.full(int(keys.max()) + 1, -1)
        first[keys[::-1]] = np.arange(keys.size - 1, -1, -1)
        return first[first >= 0], (np.cumsum(first >= 0) - 1)[keys]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def ranks_within(groups: Array) -> Array:
    """How many earlier elements each element has in its own group."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    ranks = np.empty(groups.size, dtype=np.int64)
    ranks[order] = np.arange(groups.size) - np.repeat(starts, np.diff(starts, append=groups.size))
    return ranks


def find(known: Array, keys: Array) -> Array:
    """The place of each key among the ascending known ones, or -1."""
    if not known.size:
        return np.full(np.shape(keys), -1)
    places = np.minimum(np.searchsorted(known, keys), known.size - 1)
    return np.where(known[places] == keys, places, -1)
