"""Questions about single elements of the array graph: which are equal, and which are connected."""

import hashlib
from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, const
from cogspec.ir.primitives import ELEMENTWISE, REARRANGING, STRUCTURAL, Array


def _rearranged(op: Op, operands: Sequence[Array]) -> Array:
    return STRUCTURAL[op.name](*(operand[..., None] for operand in operands), *op.attrs)[..., 0]


def scramble(x: Array) -> Array:
    """SplitMix64's finaliser, a bijection on 64-bit words."""
    with np.errstate(over="ignore"):
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return np.asarray(x ^ (x >> np.uint64(31)))


def _word(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha1(text.encode()).digest()[:8]))


class Signatures:
    """A 64-bit hash of how each element is computed. Elements with equal hashes are equal at every point."""

    def __init__(self) -> None:
        self._known: dict[Op, Array] = {}

    def of_columns(self, x: Op) -> Array:
        """One hash for each position along the last axis."""
        for op in ancestry([x], lambda op: () if op in self._known else op.args):
            if op not in self._known:
                self._known[op] = np.broadcast_to(self._compute(op), op.shape)
        table = self._known[x].reshape(-1, x.shape[-1])
        if len(table) == 1:
            return table[0]
        return scramble(table + np.arange(len(table), dtype=np.uint64)[:, None]).sum(axis=0)

    def _compute(self, op: Op) -> Array:
        operands = [self._known[arg] for arg in op.args]
        with np.errstate(over="ignore"):
            if op.is_const:
                return scramble(op.value.astype(float).view(np.uint64) + _word("const"))
            if op.name in REARRANGING:
                return _rearranged(op, operands)
            if op.name in ELEMENTWISE:
                mixed = np.asarray(_word(op.name))
                for operand in operands:
                    mixed = scramble(mixed * np.uint64(3) + operand)
                return mixed
            if op.name in ("sum", "amax", "cumsum"):
                parts = scramble(operands[0] + _word(op.name))
                return scramble(np.cumsum(parts, axis=0) if op.name == "cumsum" else parts.sum(axis=0))
            if op.name == "segment_sum":
                sums = np.zeros(op.shape, dtype=np.uint64)
                np.add.at(sums.T, op.attrs[0], scramble(operands[0] + _word("sum")).T)
                return scramble(sums)
            name = op.attrs[0] if op.name == "variable" else f"{op.name} {id(op)}"
            return scramble(np.arange(op.size, dtype=np.uint64).reshape(op.shape) + _word(name))


def restrict(x: Op, columns: Array) -> Op:
    """`take(x, columns)`, with the selection made as early as possible so that the rest is never computed."""
    done: dict[Op, Op] = {}
    width = x.shape[-1]

    def passes_through(op: Op) -> bool:
        if op.shape[-1:] != (width,):
            return False
        keeps_columns = len(op.shape) > 1 or op.name in ("sum", "amax", "reshape", "broadcast")
        is_structural = op.name in ("sum", "amax", "cumsum", "rows", "concat", "reshape", "broadcast")
        fits = op.name != "reshape" or op.args[0].shape[-1:] == (width,)
        return op.name in ELEMENTWISE or (is_structural and keeps_columns and fits)

    for op in ancestry([x], lambda op: op.args if passes_through(op) else ()):
        shape = (*op.shape[:-1], columns.size)
        if op.shape[-1:] != (width,):
            done[op] = op
        elif op.is_const:
            done[op] = const(op.value[..., columns])
        elif op.name == "take":
            done[op] = _take_fewer(op.args[0], op.attrs[0][..., columns])
        elif not passes_through(op):
            done[op] = shapes.take(op, columns)
        elif op.name in ELEMENTWISE:
            done[op] = shapes.rebuild(op, [done[arg] for arg in op.args])
        elif op.name == "broadcast":
            done[op] = shapes.broadcast(done[op.args[0]], shape)
        else:
            args = [shapes.broadcast(done[arg], (*arg.shape[:-1], columns.size)) for arg in op.args]
            done[op] = shapes.restructure(op, args, shape)
    return done[x]


def _take_fewer(source: Op, index: Array) -> Op:
    needed, places = np.unique(index, return_inverse=True)
    if source.name == "variable" or 2 * needed.size > source.shape[-1]:
        return shapes.take(source, index)
    return shapes.take(restrict(source, needed), places.reshape(index.shape))


def value_operands(op: Op) -> tuple[Op, ...]:
    """The operands, less a condition that only gates a gradient."""
    is_gate = op.name == "where" and op.args[2].name == "stop" and op.args[2].args[0] is op.args[1]
    return op.args[1:2] if is_gate else op.args


def components(outputs: Sequence[Op], sources: Collection[Op]) -> dict[Op, Array]:
    """Labels the elements of the sources and outputs, equally where a computation joins them.

    An element that depends on no source is labelled -1. The other labels count up from 0.
    """
    members: dict[Op, Array] = {}
    links: list[tuple[Array, Array]] = [(np.zeros(0, int), np.zeros(0, int))]
    count = 0
    for source in sources:
        members[source] = count + np.arange(source.size).reshape(source.shape)
        count += source.size

    for op in ancestry(outputs, lambda op: () if op in sources else value_operands(op)):
        if op in members or not any(arg in members for arg in value_operands(op)):
            continue
        operands = [members.get(arg, np.broadcast_to(-1, arg.shape)) for arg in value_operands(op)]
        if op.name in REARRANGING:
            members[op] = _rearranged(op, operands)
            continue
        if op.name in ELEMENTWISE:
            if op.name == "where" and op.args[0].is_const and len(operands) == 3:
                operands = [np.where(op.args[0].value, operands[1], operands[2])]
            inflow = np.stack([np.broadcast_to(operand, op.shape) for operand in operands])
            joined = spread = inflow.max(axis=0)
        elif op.name == "scan":
            inflow, spread, joined = _through_loop(op, operands)
        elif op.name == "segment_sum":
            inflow, joined = operands[0], np.full(op.shape, -1)
            np.maximum.at(joined.T, op.attrs[0], inflow.T)
            spread = joined[..., op.attrs[0]]
        else:
            inflow = operands[0]
            joined = spread = inflow.max(axis=0)
        members[op] = np.broadcast_to(joined, op.shape)
        is_link = (inflow >= 0) & (inflow != spread)
        links.append((inflow[is_link], np.broadcast_to(spread, inflow.shape)[is_link]))

    starts, ends = (np.concatenate(side) for side in zip(*links, strict=True))
    labels = np.append(_connected(starts, ends, count), -1)
    return {op: labels[members.get(op, np.full(op.shape, -1))] for op in (*sources, *outputs)}


def _through_loop(op: Op, operands: list[Array]) -> tuple[Array, Array, Array]:
    """The members that flow in, the member that each is joined to, and that of each lane. Time separates nothing."""
    loop = op.attrs[1]
    given = {own: members for own, members in zip(loop.inputs, operands, strict=True) if members.max() >= 0}
    fed_back = loop.body + loop.carried
    labels = components([fed_back], [loop.carried, *given])
    inflow = np.concatenate([members.ravel() for members in given.values()] or [np.zeros(0, int)])
    groups = [np.broadcast_to(labels[own], members.shape).ravel() for own, members in given.items()]
    group = np.concatenate(groups or [np.zeros(0, int)])
    joined = np.full(1 + max(int(own.max()) for own in labels.values()), -1)
    np.maximum.at(joined, group, inflow)
    return inflow, joined[group], joined[labels[loop.carried]]


def spans(outputs: Sequence[Op], source: Op, numbers: Array) -> dict[Op, Array]:
    """The least and the greatest of the source's `numbers` that each element depends on, along a last axis.

    An element that does not depend on the source has (inf, -inf).
    """
    # With the least negated, one maximum serves both, and the pair rides along as the evaluator's axis of draws.
    found = {source: np.stack([-numbers, numbers], axis=-1).astype(float)}

    def of(op: Op) -> Array:
        return np.broadcast_to(found.get(op, -np.inf), (*op.shape, 2))

    for op in ancestry(outputs, lambda op: () if op is source else value_operands(op)):
        if op is source or not any(arg in found for arg in value_operands(op)):
            continue
        operands = list(map(of, value_operands(op)))
        if op.name in REARRANGING:
            found[op] = STRUCTURAL[op.name](*operands, *op.attrs)
        elif op.name == "where" and op.args[0].is_const and len(operands) == 3:
            found[op] = np.where(op.args[0].value[..., None], operands[1], operands[2])
        elif op.name in ELEMENTWISE:
            found[op] = reduce(np.maximum, operands)
        elif op.name == "segment_sum":
            found[op] = np.full((*op.shape, 2), -np.inf)
            np.maximum.at(np.moveaxis(found[op], -2, 0), op.attrs[0], np.moveaxis(operands[0], -2, 0))
        elif op.name == "scan":
            found[op] = np.max([operand.reshape(-1, 2).max(axis=0) for operand in operands], axis=0)
        else:
            found[op] = operands[0].max(axis=0)
    return {op: of(op) * [-1, 1] for op in outputs}


def _connected(starts: Array, ends: Array, count: int) -> Array:
    """SciPy's `connected_components`, whose import would be a tenth of a short run."""
    roots = np.arange(count)
    while (is_apart := starts != ends).any():
        starts, ends = starts[is_apart], ends[is_apart]
        np.minimum.at(roots, np.maximum(starts, ends), np.minimum(starts, ends))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        starts, ends = roots[starts], roots[ends]
    return np.cumsum(roots == np.arange(count))[roots] - 1
