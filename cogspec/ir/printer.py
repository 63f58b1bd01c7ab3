"""Prints the array graph as Python source, in a library's vocabulary.

Only generated identifiers and the compiler's own numbers reach the source. Data and users' numbers travel as
arguments, so the source changes with the model's structure and not with its values.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogspec.ir.core import Op, ancestry
from cogspec.ir.primitives import Array

_OPERATORS = {
    "literal": "({0})",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "pow": "{0} ** {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "not": "~{0}",
    "assume": "{0}",
    "reshape": "{0}.reshape({1})",
    "rows": "{0}[{1}:{2}]",
    "take": "{0}[..., {1}]",
    "sum": "{0}.sum(axis=0)",
    "amax": "{0}.max(axis=0)",
    "cumsum": "{0}.cumsum(axis=0)",
}


@dataclass(frozen=True)
class Printed:
    """The source of `def compute(inputs, numbers, arrays)`, which returns the list of outputs."""

    source: str
    variables: list[str]
    """The names whose values `inputs` lists."""
    numbers: Array
    arrays: list[Array]

    def load(self, namespace: Mapping[str, Any]) -> Any:
        """The function, given the names that its vocabulary uses."""
        scope = {**namespace, "inf": math.inf, "nan": math.nan}
        exec(compile(self.source, "<cogspec model>", "exec"), scope)
        return scope["compute"]


def print_function(outputs: Sequence[Op], vocabulary: Mapping[str, str]) -> Printed:
    """`vocabulary` has a format string for each primitive that is not a Python operator or array method."""
    printer = Printer(vocabulary)
    for op in ancestry(outputs):
        printer.define(op)
    results = ", ".join(printer.operand(op) for op in outputs)
    source = "\n    ".join(["def compute(inputs, numbers, arrays):", *printer.lines, f"return [{results}]\n"])
    return Printed(source, printer.variables, np.array(printer.numbers, dtype=float), printer.arrays)


class Printer:
    def __init__(self, vocabulary: Mapping[str, str]) -> None:
        self.vocabulary = _OPERATORS | dict(vocabulary)
        self.names: dict[Op, str] = {}
        self.lines: list[str] = []
        self.variables: list[str] = []
        self.numbers: list[float] = []
        self.arrays: list[Array] = []
        self.prefix = "v"

    def operand(self, op: Op) -> str:
        if op.is_literal:
            return self.word("literal", repr(op.value.item()))
        if op.is_const and not op.shape:
            # A slot for each use, or two numbers that happen to be equal would change the source.
            self.numbers.append(op.value.item())
            return f"numbers[{len(self.numbers) - 1}]"
        if op.is_const:
            # Likewise for masks, which are often all false.
            return self.array(op.value.view() if op.is_bool else op.value)
        return self.names[op]

    def array(self, values: Array) -> str:
        slot = next((slot for slot, known in enumerate(self.arrays) if known is values), len(self.arrays))
        if slot == len(self.arrays):
            self.arrays.append(values)
        return f"arrays[{slot}]"

    def word(self, name: str, *parts: object) -> str:
        return self.vocabulary[name].format(*parts)

    def define(self, op: Op) -> None:
        if op.name == "variable":
            self.names[op] = f"inputs[{len(self.variables)}]"
            self.variables.append(op.attrs[0])
        elif not op.is_const:
            expression = self.expression(op)
            self.names[op] = f"{self.prefix}{len(self.lines)}"
            self.lines.append(f"{self.names[op]} = {expression}")

    def expression(self, op: Op) -> str:
        operands = [self.operand(arg) for arg in op.args]
        match op.name:
            case "concat":
                return self.word("concat", f"[{', '.join(operands)}]")
            case "take":
                return self.take(op, operands[0])
            case "segment_sum":
                return self.segment_sum(op, operands[0])
            case "scan":
                return self.scan(op, operands)
        return self.word(op.name, *operands, *op.attrs)

    def scan(self, op: Op, operands: list[str]) -> str:
        loop, step = op.attrs[1], f"step{len(self.lines)}"
        inner = copy(self)
        inner.names = {own: f"a{place}" for place, own in enumerate((loop.carried, *loop.inputs))}
        inner.lines, inner.prefix = [], "w"
        self.lines.append(f"def {step}({', '.join(inner.names.values())}):")
        for part in ancestry([loop.body]):
            if part.name != "variable":
                inner.define(part)
        self.lines += [f"    {line}" for line in (*inner.lines, f"return {inner.operand(loop.body)}")]
        stepped, fixed = (", ".join(own) for own in (operands[: len(loop.stepped)], operands[len(loop.stepped) :]))
        return self.word("scan", step, f"[{stepped}]", f"[{fixed}]", op.shape)

    def take(self, op: Op, source: str) -> str:
        """A full crossing is a broadcast, whose gradient is a plain sum where a gather's is a slow scatter."""
        (index,), (*leading, count) = op.attrs, op.args[0].shape
        if layout := _crossing(index.ravel(), count):
            spread = self.word("broadcast", self.word("reshape", source, (*leading, 1, count, 1)), (*leading, *layout))
            return self.word("reshape", spread, op.shape)
        return self.word("take", source, self.array(index))

    def segment_sum(self, op: Op, source: str) -> str:
        segments, count = op.attrs
        if layout := _crossing(segments, count):
            return f"{self.word('reshape', source, (*op.shape[:-1], *layout))}.sum(axis=(-3, -1))"
        return self.word("segment_sum", source, self.array(segments), op.shape)


def _crossing(index: Array, count: int) -> tuple[int, int, int] | None:
    """(passes, count, repeats), if the index walks 0 to count - 1 in equal runs, any number of times."""
    repeats = index.size if count == 1 else int(np.argmax(index != 0))
    if not repeats or index.size % (count * repeats):
        return None
    layout = (index.size // (count * repeats), count, repeats)
    return layout if np.all(index.reshape(layout) == np.arange(count)[:, None]) else None
