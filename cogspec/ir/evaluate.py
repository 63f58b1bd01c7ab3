"""Runs the array graph in NumPy for many draws at once, with no compile step."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from cogspec.ir.core import Op, ancestry
from cogspec.ir.primitives import NUMPY, Array

_CHUNK_ELEMENTS = 250_000  # keeps the working arrays in the processor's cache

# Once a block this large has been freed, glibc reuses freed memory. Until then it maps fresh pages for every working
# array, which takes longer than the arithmetic on them.
np.empty(30_000_000, dtype=np.uint8)


class Evaluator:
    """Inputs and outputs have the operation's shape and then an axis of draws, which may have length 1."""

    def __init__(self, outputs: Sequence[Op]) -> None:
        self.outputs = list(outputs)
        order = list(ancestry(outputs))
        self._variables = [op for op in order if op.name == "variable"]
        self._constants = {op: op.value[..., None] for op in order if op.is_const}
        self._chunk = max(1, _CHUNK_ELEMENTS // max((op.size for op in order), default=1))
        uses = Counter(arg for op in order for arg in op.args) + Counter(self.outputs)
        self._steps = []
        for op in order:
            if op.args:
                uses.subtract(op.args)
                self._steps.append((op, NUMPY[op.name], {arg for arg in op.args if not uses[arg]}))

    def chunks(self, inputs: Mapping[str, Array], draws: int) -> Iterator[tuple[slice, list[Array]]]:
        """The outputs for a few draws at a time, so that a large array can be reduced without being held."""
        windows = [slice(start, min(start + self._chunk, draws)) for start in range(0, draws, self._chunk)]
        cores, run = os.cpu_count() or 1, partial(self.at_once, inputs)
        if len(windows) < 2:
            yield from zip(windows, map(run, windows), strict=True)
            return
        with ThreadPoolExecutor(cores) as threads:
            for start in range(0, len(windows), cores):
                yield from zip(windows[start:], threads.map(run, windows[start : start + cores]), strict=False)

    def at_once(self, inputs: Mapping[str, Array], window: slice = slice(None)) -> list[Array]:
        values = dict(self._constants)
        for op in self._variables:
            given = inputs[op.attrs[0]]
            values[op] = given if given.shape[-1] == 1 else given[..., window]
        with np.errstate(all="ignore"):
            for op, function, finished in self._steps:
                values[op] = function(*[values[arg] for arg in op.args], *op.attrs)
                for arg in finished:
                    del values[arg]
        return [values[op] for op in self.outputs]

    def __call__(self, inputs: Mapping[str, Array], draws: int) -> list[Array]:
        results = [np.empty((*op.shape, draws)) for op in self.outputs]
        for window, parts in self.chunks(inputs, draws):
            for result, part in zip(results, parts, strict=True):
                result[..., window] = part
        return results


def evaluate(output: Op, inputs: Mapping[str, Array], draws: int) -> Array:
    return Evaluator([output])(inputs, draws)[0]
