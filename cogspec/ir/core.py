"""The array graph. Equal operations are one object, and whatever depends on data alone is computed on the spot."""

import hashlib
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cogspec.ir import ranges
from cogspec.ir.primitives import BOOLEAN, NUMPY, Array
from cogspec.ir.ranges import Range

type Shape = tuple[int, ...]
type Operand = Op | float | Array

_interned: "weakref.WeakValueDictionary[Any, Op]" = weakref.WeakValueDictionary()


class Op:
    """One immutable array value with a known shape. Build them with the functions of this package."""

    __slots__ = ("__weakref__", "args", "attrs", "is_bool", "name", "range", "shape")
    __array_ufunc__ = None  # so that `array * op` comes here

    def __init__(
        self, name: str, args: tuple["Op", ...], attrs: tuple[Any, ...], shape: Shape, is_bool: bool, bounds: Range
    ) -> None:
        self.name, self.args, self.attrs, self.shape, self.is_bool, self.range = (
            name,
            args,
            attrs,
            shape,
            is_bool,
            bounds,
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_const(self) -> bool:
        return self.name == "const"

    @property
    def value(self) -> Array:
        """A constant's array."""
        return self.attrs[0]

    @property
    def is_literal(self) -> bool:
        """Whether this is a number from the compiler's own formulas, as opposed to data or a user's number."""
        return self.is_const and self.attrs[1]

    def is_number(self, number: float) -> bool:
        return self.is_const and self.range == (number, number)

    def __repr__(self) -> str:
        return f"<{self.name} {self.shape}>"

    def __bool__(self) -> bool:
        raise TypeError("an array operation has no truth value")

    def __add__(self, other: Operand) -> "Op":
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> "Op":
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> "Op":
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> "Op":
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> "Op":
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> "Op":
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> "Op":
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> "Op":
        return apply("div", other, self)

    def __neg__(self) -> "Op":
        return apply("neg", self)

    def __lt__(self, other: "Op | float") -> "Op":
        return apply("lt", self, other)

    def __le__(self, other: "Op | float") -> "Op":
        return apply("le", self, other)

    def __gt__(self, other: "Op | float") -> "Op":
        return apply("lt", other, self)

    def __ge__(self, other: "Op | float") -> "Op":
        return apply("le", other, self)

    def __and__(self, other: Operand) -> "Op":
        return apply("and", self, other)

    def __or__(self, other: Operand) -> "Op":
        return apply("or", self, other)

    def __invert__(self) -> "Op":
        return apply("not", self)


def const(value: Any, literal: bool = False) -> Op:
    array = np.asarray(value)
    array = np.asarray(array if array.dtype == bool else array.astype(float, copy=False), order="C")
    literal = (literal or array.dtype == bool) and array.ndim == 0
    key = ("const", fingerprint(array), literal)
    if (found := _interned.get(key)) is None:
        low, high = (float(array.min()), float(array.max())) if array.size else (0.0, 0.0)
        bounds = ranges.ANYTHING if math.isnan(low) else (low, high)
        found = _interned[key] = Op("const", (), (array, literal), array.shape, array.dtype == bool, bounds)
    return found


def variable(name: str, shape: Shape, bounds: Range = ranges.FINITE) -> Op:
    """A value that is supplied from outside."""
    key = ("variable", name, shape, bounds)
    if (found := _interned.get(key)) is None:
        found = _interned[key] = Op("variable", (), (name,), shape, False, bounds)
    return found


def fingerprint(array: Array) -> tuple[Any, ...]:
    content = array.tobytes() if array.size <= 16 else hashlib.sha1(np.ascontiguousarray(array).data).digest()
    return array.shape, array.dtype.char, content


def as_op(operand: Operand) -> Op:
    return operand if isinstance(operand, Op) else const(operand, literal=not isinstance(operand, np.ndarray))


def make(name: str, args: tuple[Op, ...], shape: Shape, *attrs: Any) -> Op:
    """The operation exactly as given, or its value if its operands are constants."""
    if all(arg.is_const for arg in args):
        with np.errstate(all="ignore"):
            value = NUMPY[name](*(arg.value[..., None] for arg in args), *attrs)[..., 0]
        return const(value, all(arg.is_literal for arg in args))
    key = (name, tuple(map(id, args)), tuple(fingerprint(a) if isinstance(a, np.ndarray) else a for a in attrs))
    if (found := _interned.get(key)) is None:
        is_bool = name in BOOLEAN or (name != "float" and args[-1].is_bool)
        has_own_range = name in ("assume", "scan")
        is_square = name == "mul" and args[0] is args[1]
        bounds = (0.0, 1.0) if is_bool else ranges.result_range(name, [arg.range for arg in args], is_square)
        if name in ("sum", "cumsum"):
            bounds = ranges.of_sum(args[0].range, args[0].shape[0])
        found = _interned[key] = Op(name, args, attrs, shape, is_bool, attrs[0] if has_own_range else bounds)
    return found


def as_number(operand: Operand) -> Op:
    op = as_op(operand)
    return make("float", (op,), op.shape) if op.is_bool else op


def as_truth(operand: Operand) -> Op:
    op = as_op(operand)
    if op.name == "float":
        return op.args[0]
    return op if op.is_bool else ~apply("eq", op, 0.0)


def apply(name: str, *operands: Operand) -> Op:
    """An elementwise primitive. The result broadcasts to the operands' common shape, but may be smaller."""
    if name in ("and", "or", "not"):
        args = tuple(map(as_truth, operands))
    elif name == "where":
        args = (as_truth(operands[0]), *map(as_number, operands[1:]))
    else:
        args = tuple(map(as_number, operands))
    if (simpler := _identity(name, args)) is not None:
        return simpler
    if (hoisted := _before_take(name, args)) is not None:
        return hoisted
    return make(name, args, np.broadcast_shapes(*(arg.shape for arg in args)))


def _identity(name: str, args: tuple[Op, ...]) -> Op | None:
    first, last = args[0], args[-1]
    match name:
        case "add" | "or" if first.is_number(0):
            return last
        case "add" | "sub" | "or" if last.is_number(0):
            return first
        case "sub" if first.is_number(0):
            return -last
        case "mul" | "and" if first.is_number(1):
            return last
        case "mul" | "div" | "and" if last.is_number(1):
            return first
        case "mul" | "and" if first.is_number(0) and ranges.is_finite(last.range):
            return first
        case "mul" | "and" if last.is_number(0) and ranges.is_finite(first.range):
            return last
        case "or" if first.is_number(1) or last.is_number(1):
            return const(True)
        case "neg" | "not" if first.name == name:
            return first.args[0]
        case "where" if first.is_number(1) or args[1] is last:
            return args[1]
        case "where" if first.is_number(0):
            return last
        case "lt" | "le" | "eq" if (outcome := ranges.settle(name, first.range, last.range)) is not None:
            return const(outcome)
    return None


def _before_take(name: str, args: tuple[Op, ...]) -> Op | None:
    """`f(x[i], y[i])` is `f(x, y)[i]`: work once a subject, not once a trial."""
    taken = [arg for arg in args if arg.shape]
    if not taken or any(arg.name != "take" for arg in taken):
        return None
    source, (index,) = taken[0].args[0], taken[0].attrs
    if source.size >= taken[0].size or any(arg.args[0].shape != source.shape for arg in taken):
        return None
    if not all(arg.attrs[0] is index or np.array_equal(arg.attrs[0], index) for arg in taken):
        return None
    # An element that nothing reads could be undefined, and would still reach the gradient.
    if np.count_nonzero(np.bincount(index.ravel())) < source.shape[-1]:
        return None
    inner = apply(name, *(arg.args[0] if arg.shape else arg for arg in args))
    return make("take", (inner,), taken[0].shape, index) if inner.shape == source.shape else None


def ancestry(outputs: Iterable[Op], operands: Callable[[Op], Sequence[Op]] = lambda op: op.args) -> Iterator[Op]:
    """Every operation that the outputs need, operands first."""
    seen: set[Op] = set()
    pending = [(op, False) for op in reversed(list(outputs))]
    while pending:
        op, is_ready = pending.pop()
        if is_ready:
            yield op
        elif op not in seen:
            seen.add(op)
            pending.append((op, True))
            pending += [(arg, False) for arg in reversed(operands(op))]


def work_of(outputs: Iterable[Op]) -> int:
    """The array elements in one evaluation."""
    return sum(op.attrs[1].work if op.name == "scan" else op.size for op in ancestry(outputs))


def variables_of(*outputs: Op) -> dict[str, Op]:
    return {op.attrs[0]: op for op in ancestry(outputs) if op.name == "variable"}
