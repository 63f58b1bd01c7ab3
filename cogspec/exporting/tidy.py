"""Rewrites operations for a reader: one number is a scalar, and a guarded function is one call."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from cogspec.ir import functions
from cogspec.ir.core import Op, Shape, ancestry, const, fingerprint
from cogspec.ir.primitives import ELEMENTWISE
from cogspec.ir.ranges import ANYTHING


def _at(op: Op, *path: int) -> Op:
    for place in path:
        op = op.args[place]
    return op


FUNCTIONS: dict[str, tuple[Callable[..., Op], str, list[tuple[int, ...]], str]] = {
    "Phi": (functions.phi, "mul", [(1, 0, 1)], "The normal distribution function."),
    "log_Phi": (functions.log_phi, "where", [(0, 0)], "log(Phi(x)), precise far into the tail."),
    "safe_log": (functions.log, "where", [(0, 1)], "log(x), with a finite gradient where x is 0 or less."),
    "safe_log1p": (functions.log1p, "where", [(0, 1)], "log(1 + x), with a finite gradient where x is -1 or less."),
    "safe_sqrt": (functions.sqrt, "where", [(0, 1)], "sqrt(x), with a finite gradient where x is 0 or less."),
    "power": (functions.power, "where", [(0, 0), (2, 1)], "x ** y, with a finite gradient where x is 0."),
    "log_sum_exp": (functions.logsumexp_first, "add", [(1, 0, 0, 0)], "log(sum(exp(x))) along the first axis."),
}
"""The builder, the last operation that it makes, the paths from there to its operands, and what it is."""


def _operands_of(name: str, op: Op) -> tuple[Op, ...] | None:
    """Equal operations are one object, so building the function again shows whether this is it."""
    build, last, paths, _ = FUNCTIONS[name]
    with suppress(IndexError, ValueError):
        if op.name == last and build(*(operands := tuple(_at(op, *path) for path in paths))) is op:
            return operands
    return None


def phi_argument(op: Op) -> Op | None:
    return found[0] if (found := _operands_of("Phi", op)) else None


class Tidier:
    """Its results are for printing only. Those of one element have no axes."""

    def __init__(self, but: str = "") -> None:
        self._functions = [name for name in FUNCTIONS if name != but]
        self._calls: dict[Op, tuple[str, tuple[Op, ...]]] = {}
        self._done: dict[Op, Op] = {}
        self._made: dict[object, Op] = {}

    def __call__(self, root: Op) -> Op:
        for op in ancestry([root], lambda op: () if op in self._done else self._call(op)[1]):
            if op not in self._done:
                name, args = self._call(op)
                self._done[op] = self._tidied(op, name, args)
        return self._done[root]

    def _call(self, op: Op) -> tuple[str, tuple[Op, ...]]:
        if op not in self._calls:
            found = ((name, own) for name in self._functions if (own := _operands_of(name, op)))
            self._calls[op] = next(found, (op.name, op.args))
        return self._calls[op]

    def _make(self, name: str, args: tuple[Op, ...], shape: Shape, *attrs: object) -> Op:
        key = name, args, shape, *(fingerprint(a) if isinstance(a, np.ndarray) else a for a in attrs)
        return self._made.setdefault(key, Op(name, args, attrs, shape, False, ANYTHING))

    def shaped(self, op: Op, shape: Shape) -> Op:
        op = op.args[0] if op.name == "reshape" else op
        if op.shape == shape:
            return op
        return const(op.value.reshape(shape)) if op.is_const else self._make("reshape", (op,), shape, shape)

    def _tidied(self, op: Op, name: str, originals: tuple[Op, ...]) -> Op:
        shape, args = op.shape if op.size > 1 else (), tuple(self._done[arg] for arg in originals)
        if op.is_const:
            return const(op.value.reshape(shape))  # a user's 1 and the compiler's become one
        if name == "variable":
            return self._make(name, (), shape, *op.attrs)
        if name in ("assume", "reshape"):
            return self.shaped(args[0], shape)
        if name in ELEMENTWISE or (name in FUNCTIONS and name != "log_sum_exp"):
            return self.shaped(self._elementwise(name, args), shape)
        if name == "broadcast":
            return self._make(name, args, shape, shape)
        args = tuple(self.shaped(arg, original.shape) for arg, original in zip(args, originals, strict=True))
        if name == "rows" and op.shape[0] == 1:
            return self.shaped(self._make("row", args, op.shape[1:], op.attrs[0]), shape)
        if name == "take" and op.size == 1 and len(args[0].shape) == 1:
            return self._make("row", args, (), int(op.attrs[0].item()))
        if name == "log_sum_exp":
            return self.shaped(self._make(name, args, op.shape), shape)
        return self.shaped(self._make(name, args, op.shape, *op.attrs), shape)

    def _elementwise(self, name: str, args: tuple[Op, ...]) -> Op:
        shape = np.broadcast_shapes(*(arg.shape for arg in args))
        narrow = tuple(arg.args[0] if arg.name == "broadcast" else arg for arg in args)
        args = narrow if np.broadcast_shapes(*(arg.shape for arg in narrow)) == shape else args
        first, last = args[0], args[-1]
        if name in ("add", "sub") and (last.name == "neg" or (last.is_const and not last.shape and last.value < 0)):
            opposite = const(-last.value) if last.is_const else last.args[0]
            return self._make("sub" if name == "add" else "add", (first, opposite), shape)
        if name == "mul" and first is last:
            return self._make("square", (first,), shape)
        if name == "mul" and first.is_number(-1) and not first.shape:
            return self._make("neg", (last,), shape)
        if name == "mul" and last.name == "div" and last.args[0].is_number(1) and not last.args[0].shape:
            return self._make("div", (first, last.args[1]), shape)
        return self._make(name, args, shape)
