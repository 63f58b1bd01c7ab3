"""The `scan` operation: a vector that is updated step by step, and kept after every step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogspec.ir.core import Op, work_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array


@dataclass(frozen=True)
class Loop:
    """`body` gives the next vector, from variables of its own. Before the first step the vector is all zeros.

    The operands of the `scan` supply the other variables: first those in `stepped`, a row at each step, and then
    those in `fixed`.
    """

    body: Op
    carried: Op
    stepped: tuple[Op, ...]
    fixed: tuple[Op, ...]
    steps: int

    @property
    def inputs(self) -> tuple[Op, ...]:
        return (*self.stepped, *self.fixed)

    @property
    def work(self) -> int:
        return self.steps * work_of([self.body])

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator([self.body])

    def run(self, *operands: Array) -> Array:
        """In NumPy, with a last axis of draws."""
        given = {variable.attrs[0]: operand for variable, operand in zip(self.inputs, operands, strict=True)}
        kept = np.zeros((self.steps + 1, self.carried.size, max((each.shape[-1] for each in operands), default=1)))
        for step in range(self.steps):
            rows = {variable.attrs[0]: given[variable.attrs[0]][step] for variable in self.stepped}
            (kept[step + 1],) = self._evaluator.at_once(given | rows | {self.carried.attrs[0]: kept[step]})
        return kept[1:]
