"""Finds the axes and loops that run over the same kind of thing, with what hints at its name."""

from collections import defaultdict
from collections.abc import Iterable

from cogspec.bugs.tree import Loop, Read, Reduce, counter_in, walk
from cogspec.bugs.variables import Variable, axis_counter, loops_by_axis


class Families:
    """Counters are of one family if they index the same axis, or come from the same loop."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        self._links: dict[str, str] = {}
        loops: list[Loop] = []
        indexers: list[str] = []
        categories: list[str] = []
        variables = list(variables)
        for variable in variables:
            for definition in variable.definitions:
                for axis, loop in loops_by_axis(definition).items():
                    self._unite(variable.counters[axis], loop.counter)
                    loops.append(loop)
            for law in variable.laws:
                if law.family == "Categorical" and law.inner:
                    categories.append(law.inner.counter)
                    self._unite(axis_counter(variable.name, "value"), law.inner.counter)
                elif law.family in ("Multinomial", "Dirichlet") and law.joint:
                    categories.append(str(counter_in(law.joint)[0]))
                elif law.inner and law.joint:
                    self._unite(law.inner.counter, str(counter_in(law.joint)[0]))
            for part in walk(*variable.expressions):
                if isinstance(part, Reduce):
                    loops.append(part.loop)
                elif isinstance(part, Read):
                    indexers += self._link_indices(part)
        self._unite_unlooped(variables, loops, indexers)
        self.indexers = defaultdict[str, list[str]](list)
        """For each family, the variables whose values are its levels."""
        for name in indexers:
            self.indexers[self.of(axis_counter(name, "value"))].append(name)
        self._categories = set(map(self.of, categories))

    def of(self, counter: str) -> str:
        while counter in self._links:
            counter = self._links[counter]
        return counter

    def _unite(self, first: str, second: str) -> None:
        if self.of(first) != self.of(second):
            self._links[self.of(second)] = self.of(first)

    def _link_indices(self, read: Read) -> list[str]:
        indexers = []
        for axis, index in enumerate(read.indices):
            if counter := counter_in(index)[0]:
                self._unite(axis_counter(read.name, axis), counter)
            elif isinstance(index, Read):
                self._unite(axis_counter(read.name, axis), axis_counter(index.name, "value"))
                indexers.append(index.name)
        return indexers

    def _unite_unlooped(self, variables: list[Variable], loops: list[Loop], indexers: list[str]) -> None:
        """Axes that only numbers ever index have nothing to tell them apart, so they may share plates."""
        named = {*(self.of(loop.counter) for loop in loops), *(self.of(axis_counter(n, "value")) for n in indexers)}
        for counter in [each for variable in variables for each in variable.counters if self.of(each) not in named]:
            self._unite("unlooped", counter)

    def is_category(self, family: str) -> bool:
        return family in self._categories
