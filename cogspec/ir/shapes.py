"""Operations that move or combine elements. Cells lie along the last axis; reductions use the first."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cogspec.ir.core import Op, Operand, Shape, ancestry, apply, as_number, as_op, const, make
from cogspec.ir.primitives import ELEMENTWISE, Array


def reshape(x: Op, shape: Shape) -> Op:
    x = x.args[0] if x.name == "reshape" else x
    return x if x.shape == shape else make("reshape", (x,), shape, shape)


def broadcast(x: Operand, shape: Shape) -> Op:
    op = as_op(x)
    return reshape(op, shape) if op.size == math.prod(shape) else make("broadcast", (op,), shape, shape)


def flat(x: Operand, shape: Shape) -> Op:
    """`x` spread to `shape`, as a vector."""
    return reshape(broadcast(x, shape), (math.prod(shape),))


def take(x: Op, index: Array) -> Op:
    """Elements along the last axis. The index may have several axes only if `x` has one."""
    if not x.shape or x.shape[-1] == 1:
        return reshape(x, ()) if x.size == 1 else x
    if x.is_const and x.range[0] == x.range[1]:
        return const(x.value.flat[0])
    if x.name == "take" and x.attrs[0].ndim == 1:
        return take(x.args[0], x.attrs[0][index])
    shape = (*x.shape[:-1], *index.shape)
    if index.size == x.shape[-1] and np.array_equal(index.ravel(), np.arange(index.size)):
        return reshape(x, shape)
    return make("take", (x,), shape, np.asarray(index, dtype=np.int64, order="C"))


def rows(x: Op, start: int, stop: int) -> Op:
    return x if stop - start == x.shape[0] else make("rows", (x,), (stop - start, *x.shape[1:]), start, stop)


def row(x: Op, index: int) -> Op:
    return reshape(rows(x, index, index + 1), x.shape[1:])


def concat(parts: Sequence[Op]) -> Op:
    if len(parts) == 1:
        return parts[0]
    return make("concat", tuple(map(as_number, parts)), (sum(p.shape[0] for p in parts), *parts[0].shape[1:]))


def stack(parts: Sequence[Op]) -> Op:
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    return concat([broadcast(part, (1, *shape)) for part in parts])


def along(x: Operand, count: int, rank: int) -> Op:
    """`x` with a first axis of `count` elements in front of `rank` others, repeated if it does not vary along it."""
    op = as_number(x)
    padded = (1,) * (rank + 1 - len(op.shape)) + op.shape
    return broadcast(op, (count, *padded[1:]))


def _reduce(name: str, x: Op) -> Op:
    return reshape(x, x.shape[1:]) if x.shape[0] == 1 else make(name, (as_number(x),), x.shape[1:])


def sum_first(x: Op) -> Op:
    return _reduce("sum", x)


def max_first(x: Op) -> Op:
    return _reduce("amax", x)


def cumsum_first(x: Op) -> Op:
    return make("cumsum", (as_number(x),), x.shape)


def total(x: Op) -> Op:
    return sum_first(reshape(x, (x.size,)))


def segment_sum(x: Op, segments: Array, count: int) -> Op:
    """Sums along the last axis: element i goes to `segments[i]`."""
    x = broadcast(as_number(x), (*x.shape[:-1], segments.size))
    if segments.size == count and np.array_equal(segments, np.arange(count)):
        return x
    return make("segment_sum", (x,), (*x.shape[:-1], count), np.asarray(segments, dtype=np.int64, order="C"), count)


def rebuild(op: Op, args: Sequence[Op]) -> Op:
    """`op` on other operands, simplified afresh. Operands may be smaller than the old ones if they broadcast."""
    if all(new is old for new, old in zip(args, op.args, strict=True)):
        return op
    if op.name == "float":
        return as_number(args[0])
    if op.name == "assume":
        return make("assume", tuple(args), args[0].shape, *op.attrs)
    if op.name in ELEMENTWISE:
        return apply(op.name, *args)
    return restructure(op, [broadcast(new, old.shape) for new, old in zip(args, op.args, strict=True)], op.shape)


def restructure(op: Op, args: Sequence[Op], shape: Shape) -> Op:
    """The structural operation `op` on full-sized operands that give the result `shape`."""
    if op.name == "take":
        return take(args[0], *op.attrs)
    return reshape(args[0], shape) if op.name == "reshape" else make(op.name, tuple(args), shape, *op.attrs)


def substitute(x: Op, replacements: Mapping[Op, Op]) -> Op:
    done = dict(replacements)
    for op in ancestry([x], lambda op: () if op in replacements else op.args):
        if op not in done:
            done[op] = rebuild(op, [done[arg] for arg in op.args])
    return done[x]
