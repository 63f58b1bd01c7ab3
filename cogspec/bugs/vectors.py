"""Spells out the loops that ranges, empty indices and whole arrays leave implicit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from cogspec.bugs import functions
from cogspec.bugs.frames import ONCE, Arrays, Frame
from cogspec.bugs.parser import loop_over
from cogspec.bugs.tree import (
    Blank,
    Call,
    Counter,
    Expression,
    Loop,
    Number,
    Read,
    Reduce,
    call,
    free_counters,
    names_read,
    shifted,
    substituted,
)
from cogspec.errors import InputError, blame, suggest

_REDUCING = ("sum", "prod", "mean", "sd", "min", "max")
_OF_ARRAYS = (*_REDUCING, "inprod", "length", "dim", "c", "rep", "t", "rank", "sort", "inverse", "pbin", "dinterval")


class Unready(Exception):
    """A size depends on a statement that has yet to be unrolled. Its argument names the variables."""


@dataclass(frozen=True)
class Vector:
    """An array of any rank: a loop for each of its axes, and the element in terms of their counters."""

    loops: tuple[Loop, ...]
    element: Expression

    def along(self, loops: Sequence[Loop]) -> Expression:
        """The element at the same places in other loops, which may start elsewhere."""
        return substituted(self.element, {a.counter: _moved(b, a) for a, b in zip(self.loops, loops, strict=False)})

    def reduced(self, function: str) -> Expression:
        return reduce(lambda body, loop: Reduce(function, loop, body), reversed(self.loops), self.element)


def _moved(loop: Loop, to: Loop) -> Expression:
    if isinstance(loop.first, Number) and isinstance(to.first, Number):
        return shifted(Counter(loop.counter), to.first.value - loop.first.value)
    counter = Counter(loop.counter)
    return counter if loop.first == to.first else call("+", call("-", counter, loop.first), to.first)


def length_of(loop: Loop) -> Expression:
    if isinstance(loop.first, Number):
        return shifted(loop.last, 1 - loop.first.value)
    return shifted(call("-", loop.last, loop.first), 1)


@dataclass(frozen=True)
class Expander:
    frame: Frame
    known: Arrays
    shape_of: Callable[[str], tuple[int, ...]]
    serials: Iterator[int]

    def fixed(self, loop: Loop) -> Loop:
        """A loop as written, with ends that are known, and are plain numbers where they do not vary."""
        own = self.new_loop(self.scalar(loop.last), self.scalar(loop.first))
        return replace(loop, first=own.first, last=own.last)

    def new_loop(self, last: Expression, first: Expression | None = None) -> Loop:
        ends = [self._folded(end) for end in (first or Number(1), last)]
        if not all(self.frame.knows(end, self.known) for end in ends):
            raise Unready(names_read(*ends))
        return Loop(f"#{next(self.serials)}", ends[0], ends[1])

    def _filled(self, loop: Loop) -> Loop:
        if (self._lengths(loop) < 1).any():
            raise InputError("this range is empty")
        return loop

    def _folded(self, tree: Expression) -> Expression:
        if not free_counters(tree) and np.isfinite(value := ONCE.values(tree, self.known)[0]):
            return Number(value)
        if isinstance(tree, Call) and tree.function in ("+", "-"):
            return shifted(Call(tree.function, tuple(map(self._folded, tree.arguments))), 0)
        return tree

    def _lengths(self, loop: Loop) -> np.ndarray:
        return self.frame.values(length_of(loop), self.known)

    def of_rank(self, vector: Vector, rank: int) -> Vector:
        """BUGS does not tell a number from an array with one element."""
        for loop in vector.loops:
            if len(vector.loops) > rank and np.all(self._lengths(loop) == 1):
                others = tuple(other for other in vector.loops if other is not loop)
                vector = Vector(others, substituted(vector.element, {loop.counter: loop.first}))
        if len(vector.loops) > rank:
            raise InputError(
                f"this has too many values: {('a number', 'a vector', 'a matrix')[min(rank, 2)]} is needed"
            )
        return Vector(
            (*vector.loops, *(self.new_loop(Number(1)) for _ in range(rank - len(vector.loops)))), vector.element
        )

    def scalar(self, tree: Expression) -> Expression:
        return self.of_rank(self.vector(tree), 0).element

    def matched(self, vector: Vector, loops: Sequence[Loop]) -> Expression:
        """Its element in terms of the loops, which must be as long as its own."""
        vector = self.of_rank(vector, len(loops))
        for own, other in zip(vector.loops, loops, strict=True):
            if (unequal := self._lengths(own) != self._lengths(other)).any():
                first, second = (self._lengths(loop)[unequal][0] for loop in (own, other))
                raise InputError(f"lengths that must agree are {first:g} and {second:g}")
        return vector.along(loops)

    def indices(self, read: Read) -> tuple[tuple[Loop, ...], tuple[Expression, ...]]:
        loops: list[Loop] = []
        indices = []
        written = read.indices or (Blank(),) * len(self.shape_of(read.name))
        for axis, index in enumerate(written):
            if isinstance(index, Blank):
                if len(shape := self.shape_of(read.name) or (1,)) != len(written):
                    raise InputError(f"{read.name} has {len(shape)} dimensions, and {len(written)} here")
                index = call(":", Number(1), Number(shape[axis]))
            vector = self.vector(index)
            loops += vector.loops
            indices.append(self._folded(vector.element))
        return tuple(loops), tuple(indices)

    def vector(self, tree: Expression) -> Vector:
        match tree:
            case Blank():
                raise InputError("an argument is missing")
            case Read():
                with blame(tree.position):
                    loops, indices = self.indices(tree)
                return Vector(loops, replace(tree, indices=indices))
            case Call(function=":"):
                with blame(tree.position):
                    loop = self._filled(self.fixed(loop_over(tree, f"#{next(self.serials)}")))
                return Vector((loop,), Counter(loop.counter))
            case Call():
                with blame(tree.position):
                    return self._call(tree)
        return Vector((), tree)

    def _call(self, tree: Call) -> Vector:
        name = tree.function
        if name not in (*functions.ELEMENTWISE, *_OF_ARRAYS, "%*%"):
            hint = suggest(name, (*functions.ELEMENTWISE, *_OF_ARRAYS))
            raise InputError(f"the function {name} has no counterpart in a spec", hint=hint)
        parts = list(map(self.vector, tree.arguments))
        if name in functions.ELEMENTWISE:
            parts = [self.of_rank(p, 0) if self._is_single(p) else p for p in parts]
            loops = min((part.loops for part in parts if part.loops), key=len, default=())
            elements = [self.matched(part, loops) if part.loops else part.element for part in parts]
            return Vector(loops, functions.elementwise(name, elements))
        match name, parts:
            case "sum" | "prod" | "min" | "max", [_, *_]:
                joining = {"sum": "+", "prod": "*"}.get(name, name)
                return Vector((), reduce(lambda a, b: call(joining, a, b), (part.reduced(name) for part in parts)))
            case "mean", [values]:
                return Vector((), values.reduced(name))
            case "sd", [values]:
                return Vector((), self.of_rank(values, 1).reduced(name))
            case "inprod", [left, right]:
                return Vector(
                    (), Vector(left.loops, call("*", left.element, self.matched(right, left.loops))).reduced("sum")
                )
            case "%*%", [left, right] if left.loops and right.loops:
                product = call("*", left.element, self.matched(Vector(right.loops[:1], right.element), left.loops[-1:]))
                return Vector(left.loops[:-1] + right.loops[1:], Reduce("sum", left.loops[-1], product))
            case "t", [values]:
                return Vector(values.loops[::-1], values.element)
            case "length", [values]:
                lengths = map(length_of, values.loops) if values.loops else [Number(1)]
                return Vector((), self._folded(reduce(lambda a, b: call("*", a, b), lengths)))
            case "dim", [values] if values.loops:
                return self._joined([Vector((), length_of(loop)) for loop in values.loops])
            case "c", [_, *_]:
                return self._joined(parts)
            case "rep", [value, times] if self._is_single(value):
                return Vector(
                    (self._filled(self.new_loop(self.of_rank(times, 0).element)),), self.of_rank(value, 0).element
                )
            case "rank", [values, *which] if len(which) < 2:
                return self._rank(self.of_rank(values, 1), which)
            case "sort" | "inverse", [values]:
                values = self.of_rank(values, 1 if name == "sort" else 2)
                return Vector(
                    values.loops, call(name, values.element, *(Counter(each.counter) for each in values.loops))
                )
            case "dinterval", [value, cuts]:
                return Vector(
                    (), Vector(cuts.loops, call(">", self.of_rank(value, 0).element, cuts.element)).reduced("sum")
                )
            case "pbin", [_, _, _]:
                most, chance, trials = (self.of_rank(part, 0).element for part in parts)
                loop = self.new_loop(call("floor", call("min", most, trials)), Number(0))
                return Vector(
                    (), Reduce("sum", loop, functions.elementwise("dbin", [Counter(loop.counter), chance, trials]))
                )
        raise InputError(f"{name} cannot be translated with these arguments")

    def _is_single(self, vector: Vector) -> bool:
        return all(np.all(self._lengths(loop) == 1) for loop in vector.loops)

    def _joined(self, parts: list[Vector]) -> Vector:
        parts = [self.of_rank(part, min(len(part.loops), 1)) for part in parts]
        lengths = [self._folded(length_of(part.loops[0])) if part.loops else Number(1) for part in parts]
        ends = np.cumsum([length.value for length in lengths if isinstance(length, Number)]).tolist()
        if len(ends) < len(parts):
            raise InputError("c() cannot join ranges whose lengths vary")
        loop = self.new_loop(Number(ends[-1]))
        elements = [
            part.along([replace(loop, first=Number(start + 1))]) for part, start in zip(parts, [0, *ends], strict=False)
        ]
        joined = elements[-1]
        for part, element, end in reversed(list(zip(parts, elements[:-1], ends, strict=False))):
            joined = call(
                "where", call("<=" if part.loops else "==", Counter(loop.counter), Number(end)), element, joined
            )
        return Vector((loop,), joined)

    def _rank(self, values: Vector, which: list[Vector]) -> Vector:
        """WinBUGS's rank(v, i) counts the ties of one element, and JAGS's rank(v) breaks ties by position."""
        (loop,) = values.loops
        other = self.new_loop(loop.last, loop.first)
        if which:
            place = self.of_rank(which[0], 0).element
            moved = substituted(_moved(Loop("place", Number(1), loop.last), loop), {"place": place})
            own = substituted(values.element, {loop.counter: moved})
            return Vector((), Reduce("sum", other, call("<=", values.along([other]), own)))
        named = {
            "x": values.element,
            "y": values.along([other]),
            "i": Counter(loop.counter),
            "j": Counter(other.counter),
        }
        return Vector((loop,), Reduce("sum", other, functions.filled("ifelse(j <= i, y <= x, y < x)", named)))
