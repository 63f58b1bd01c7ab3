"""Extends draws by the steps that the wanted nodes need, a few draws at a time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array

_CHUNK_ELEMENTS = 4_000_000

type _Run = Callable[[dict[str, Array], int, np.random.Generator], None]


@dataclass(frozen=True, eq=False)
class Cells:
    """Draws of some of a node's cells."""

    positions: Array
    values: Array
    """(positions, draws)"""

    def at(self, draws: Array | slice) -> "Cells":
        return Cells(self.positions, self.values[:, draws])


@dataclass(frozen=True, eq=False)
class Step:
    writes: dict[str, Array]
    needs: Collection[str]
    run: _Run


def predicted(name: str) -> str:
    """The name under which a completer draws an observed node afresh, given its parents as they are."""
    return f"{name}.predicted"


class Completer:
    def __init__(
        self, dataset: Dataset, known: Mapping[str, Array], steps: Sequence[Step], sizes: Mapping[str, int] = {}
    ) -> None:
        """`sizes` has the vectors that the steps keep beside the nodes."""
        self._dataset, self._known, self._steps, self._sizes = dataset, known, steps, sizes

    def size(self, name: str) -> int:
        return self._sizes.get(name) or self._dataset.domain(name.removesuffix(predicted(""))).size

    def complete(
        self, given: Mapping[str, Cells], count: int, wanted: Mapping[str, Array], rng: np.random.Generator
    ) -> dict[str, Cells]:
        """The wanted positions of each node, for `count` draws that extend the given ones."""
        return self.complete_thinned(given, count, wanted, {}, np.zeros(0, dtype=int), rng)

    def complete_thinned(
        self,
        given: Mapping[str, Cells],
        count: int,
        wanted: Mapping[str, Array],
        thinned: Mapping[str, Array],
        kept: Array,
        rng: np.random.Generator,
    ) -> dict[str, Cells]:
        """Also the nodes in `thinned`, at the ascending draws `kept` alone, jointly with the others."""
        steps, names = self._plan(given, wanted)
        passed_on = names & self._plan(given, thinned)[1]
        results = {name: Cells(positions, np.empty((positions.size, count))) for name, positions in wanted.items()}
        carried = {
            name: Cells(np.arange(self.size(name)), np.empty((self.size(name), kept.size))) for name in passed_on
        }
        chunk = max(1, _CHUNK_ELEMENTS // max(1, sum(map(self.size, names))))
        for start in range(0, count, chunk):
            window = slice(start, min(start + chunk, count))
            values = {name: self._begin(name, given.get(name), window) for name in names}
            for step in steps:
                step.run(values, window.stop - start, rng)
            for name, result in results.items():
                result.values[:, window] = values[name][result.positions]
            inside = (kept >= start) & (kept < window.stop)
            for name, cells in carried.items():
                cells.values[:, inside] = values[name][:, kept[inside] - start]
        if thinned:
            results |= self.complete(
                {name: cells.at(kept) for name, cells in given.items()} | carried, kept.size, thinned, rng
            )
        return results

    def _plan(self, given: Mapping[str, Cells], wanted: Collection[str]) -> tuple[list[Step], set[str]]:
        def is_given(step: Step) -> bool:
            return all(
                name in given and np.isin(cells, given[name].positions).all() for name, cells in step.writes.items()
            )

        open_steps, names = [step for step in self._steps if not is_given(step)], set(wanted)
        while True:
            steps = [step for step in open_steps if names.intersection(step.writes)]
            if (wider := names.union(*(step.needs for step in steps), *(step.writes for step in steps))) == names:
                return steps, names
            names = wider

    def _begin(self, name: str, given: Cells | None, window: slice) -> Array:
        known = self._known.get(name)
        if known is not None and given is None and not np.isnan(known).any():
            return known[:, None]
        values = np.empty((self.size(name), window.stop - window.start))
        values[:] = np.nan if known is None else known[:, None]
        if given:
            values[given.positions] = given.values[:, window]
        return values
