"""BUGS forbids only a cell that depends on itself, and a spec a node that does, unless through `previous`.

So where an array reads its own cells, their expressions are written out in place.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cogspec.bugs.frames import Arrays, Frame
from cogspec.bugs.laws import Law
from cogspec.bugs.model import Value, changed, reachable
from cogspec.bugs.tree import Call, Expression, Read, Reduce, counter_in, names_read, substituted, walk
from cogspec.bugs.variables import Variable, chained
from cogspec.errors import InputError, blame
from cogspec.ir.primitives import Array

_MOST_STEPS = 20


def untangle(variables: dict[str, Variable], known: Arrays) -> dict[str, Variable]:
    parents = {name: names_read(*each.expressions) & variables.keys() for name, each in variables.items()}
    ancestors = {name: reachable(parents[name], parents.__getitem__) for name in variables}
    untangled = dict(variables)
    for name, variable in variables.items():
        if ring := {other: variables[other] for other in ancestors[name] if name in ancestors[other]}:
            with blame(variable.definitions[0].position):
                inliner = _Inliner(variable, ring, known, _looks_back(ring))
                branches = [
                    replace(each, value=changed(each.value, partial(inliner.within, each.cells, each.value)))
                    for each in variable.branches
                ]
            untangled[name] = replace(variable, branches=branches)
    return untangled


def _is_lagged(read: Read) -> bool:
    return any(counter_in(index)[1] < 0 for index in read.indices)


def _looks_back(ring: dict[str, Variable]) -> bool:
    parts = walk(*(tree for variable in ring.values() for tree in variable.expressions))
    return any(isinstance(part, Read) and part.name in ring and _is_lagged(part) for part in parts)


@dataclass(frozen=True)
class _Inliner:
    reader: Variable
    ring: dict[str, Variable]
    known: Arrays
    looks_back: bool

    def within(self, cells: Array, value: Value, tree: Expression) -> Expression:
        frame = self.reader.frame(cells)
        if not names_read(tree) & self.ring.keys():
            return tree
        if isinstance(value, Law) and value.inner:
            frame = frame.entered(value.inner, self.known)[0]
        return self._inlined(tree, frame, 0)

    def _inlined(self, tree: Expression, frame: Frame, steps: int | None) -> Expression:
        """Branches that no cell takes are dropped. With no `steps`, that is all."""
        match tree:
            case Reduce():
                return replace(tree, body=self._inlined(tree.body, frame.entered(tree.loop, self.known)[0], steps))
            case Call(function="where", arguments=(condition, then, otherwise)) if frame.knows(condition, self.known):
                holds = frame.values(condition, self.known) != 0
                taken = [
                    self._inlined(part, frame.only(at), steps)
                    for part, at in ((then, holds), (otherwise, ~holds))
                    if at.any()
                ]
                return taken[0] if len(taken) == 1 else replace(tree, arguments=(condition, *taken))
            case Call():
                return replace(tree, arguments=tuple(self._inlined(part, frame, steps) for part in tree.arguments))
            case Read() if steps is not None and (written := self._written_out(tree, frame)):
                if steps == _MOST_STEPS:
                    raise InputError(f"{tree.name} depends on itself, and not by looking back a fixed number of steps")
                return self._inlined(written, frame, steps + 1)
        return tree

    def _written_out(self, read: Read, frame: Frame) -> Expression | None:
        source = self.ring.get(read.name)
        if source is None or source.law or not all(frame.knows(index, self.known) for index in read.indices):
            return None
        is_own = source is self.reader
        if self.looks_back and (_is_lagged(read) if is_own else self._is_aligned(read, source)):
            return None
        if not self.looks_back and len(source.branches) == 1 and is_own:
            return None
        whole = substituted(chained(source.branches), dict(zip(source.counters, read.indices, strict=True)))
        written = self._inlined(whole, frame, None)
        is_recursive = any(
            isinstance(part, Read) and part.name == read.name and _is_lagged(part) for part in walk(written)
        )
        return None if is_recursive and not is_own else written

    def _is_aligned(self, read: Read, source: Variable) -> bool:
        """Whether the two will share their plates."""
        for index, labels in zip(read.indices, source.cells.T, strict=True):
            if (counter := counter_in(index)[0]) in self.reader.counters:
                own = self.reader.cells[:, self.reader.counters.index(counter)]
                if not np.array_equal(np.unique(own), np.unique(labels)):
                    return False
        return True
