"""Sums in which equal terms are computed once and counted."""

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, as_number, const
from cogspec.ir.primitives import Array
from cogspec.ir.structure import Signatures, restrict, scramble

_WORTHWHILE = 0.8
_FEWEST = 16
_SIZE_BITS = 3


def representatives(kinds: Array) -> tuple[Array, Array]:
    """The ascending positions to compute, and the place among them that stands for each position.

    Unless a balanced design explains it, the number of kinds follows the outcomes. A few repeats then stand for
    themselves to make that number round, so that other outcomes seldom change an array's length and force a compile.
    """
    _, firsts, own, repeats = np.unique(kinds, return_index=True, return_inverse=True, return_counts=True)
    chosen, positions = firsts[own], np.arange(kinds.size)
    if repeats.min() < repeats.max():
        spare = np.flatnonzero(chosen != positions)[
            : -firsts.size % (1 << max(firsts.size.bit_length() - _SIZE_BITS, 0))
        ]
        chosen[spare] = spare
    is_kept = chosen == positions
    return positions[is_kept], (np.cumsum(is_kept) - 1)[chosen]


class Summer:
    def __init__(self, collapse: bool) -> None:
        self._signatures = Signatures() if collapse else None
        self.terms = self.computed = 0
        """How many terms the collapsed sums had, and how many are left."""

    def by_segment(self, x: Op, segments: Array, count: int) -> Op:
        """Sums along the last axis: element i goes to `segments[i]`."""
        x = shapes.broadcast(as_number(x), (*x.shape[:-1], segments.size))
        if self._signatures and segments.size >= max(_FEWEST, count / _WORTHWHILE) and not x.is_const:
            kinds = self._signatures.of_columns(x) + scramble(segments.astype(np.uint64))
            kept, places = representatives(kinds)
            if kept.size <= _WORTHWHILE * segments.size:
                self.terms, self.computed = self.terms + segments.size, self.computed + kept.size
                x, segments = const(np.bincount(places)) * restrict(x, kept), segments[kept]
        if count == 1 and len(x.shape) == 1:
            return shapes.reshape(shapes.total(x), (1,))
        return shapes.segment_sum(x, segments, count)

    def total(self, x: Op) -> Op:
        return shapes.reshape(self.by_segment(shapes.reshape(x, (x.size,)), np.zeros(x.size, dtype=int), 1), ())
