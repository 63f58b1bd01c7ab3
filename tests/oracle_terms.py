"""Interprets the typed graph's terms at one cell at a time, with plain loops over levels."""

import math
from functools import cache

import numpy as np
from oracle_laws import FUNCTIONS
from scipy import special

from cogspec.model import terms

_REDUCTIONS = {
    "sum": math.fsum,
    "prod": math.prod,
    "max": lambda values: max(values, default=-math.inf),
    "logsumexp": special.logsumexp,
}


class Interpreter:
    """A place maps plates to levels. `read(node, position)` gives a stochastic cell and whether it may change."""

    def __init__(self, dataset, read):
        self.dataset, self.read = dataset, read
        self.nodes, self.levels = dataset.graph.nodes, dataset.layout.levels
        self.places, self.positions, self.group = cache(self._places), cache(self._positions), cache(self._group)
        self.settled, self.changeable_reads = {}, 0

    def _places(self, name):
        domain = self.dataset.domain(name)
        return [{plate: int(at[cell]) for plate, at in domain.coordinates.items()} for cell in range(domain.size)]

    def _positions(self, name):
        plates = self.nodes[name].plates
        return {tuple(place[plate] for plate in plates): cell for cell, place in enumerate(self.places(name))}

    def position(self, name, place):
        return self.positions(name)[tuple(place[plate] for plate in self.nodes[name].plates)]

    def moved(self, place, plate, level):
        parents = self.levels[plate].parents
        return place | {name: int(of[int(level)]) for name, of in parents.items()} | {plate: int(level)}

    def _group(self, plate, kept):
        parents = self.levels[plate].parents
        return [level for level in range(len(self.levels[plate])) if all(parents[p][level] == at for p, at in kept)]

    def members(self, plate, place, by=None):
        """The plate's levels that share these ancestors, by default all, with the place."""
        return self.group(plate, tuple((p, place[p]) for p in (self.levels[plate].parents if by is None else by)))

    def label(self, term, place):
        return self.levels[term.level_of].label(int(self.value(term, place)))

    def value(self, term, place):
        if isinstance(term, terms.NodeValue | terms.Along):
            key = (getattr(term, "node", term), *(place[plate] for plate in sorted(term.plates)))
            if key not in self.settled:
                before, value = self.changeable_reads, np.float64(self._compute(term, place))
                if self.changeable_reads > before:
                    return value
                self.settled[key] = value
            return self.settled[key]
        return np.float64(self._compute(term, place))

    def complement(self, term, place):
        """One minus the value, to full precision if it comes from a symmetric link."""
        if isinstance(term, terms.NodeValue) and self.nodes[term.node].deterministic:
            return self.complement(self.nodes[term.node].deterministic, place)
        if isinstance(term, terms.Apply) and term.function in ("logistic", "Phi"):
            return FUNCTIONS[term.function](-self.value(term.operands[0], place))
        return 1 - self.value(term, place)

    def _compute(self, term, place):
        match term:
            case terms.Constant():
                return term.value
            case terms.Apply():
                return FUNCTIONS[term.function](*[self.value(operand, place) for operand in term.operands])
            case terms.NodeValue():
                return self._node(self.nodes[term.node], place)
            case terms.Choose():
                return self.value(term.then if self.value(term.condition, place) else term.otherwise, place)
            case terms.CurrentLevel():
                return place[term.level_of]
            case terms.NamedLevel():
                own = self.levels[term.level_of]
                return next(level for level in self.members(term.level_of, place) if own.label(level) == term.label)
            case terms.LevelNumber():
                return float(self.label(term.level, place))
            case terms.LevelOrder():
                return self.levels[term.level.level_of].codes[int(self.value(term.level, place))]
            case terms.HasLabel():
                return self.label(term.level, place) in term.labels
            case terms.IsMissing():
                return math.isnan(self.dataset.observed[term.node].values[self.position(term.node, place)])
            case terms.Pick():
                there = place
                for axis, index in zip(term.axes, term.indices, strict=True):
                    there = self.moved(there, axis, self.value(index, place))
                return self.value(term.target, there)
            case terms.Previous():
                earlier = [level for level in self.members(term.over, place, term.by) if level < place[term.over]]
                if not earlier:
                    return self.value(term.initial, place)
                return self.value(term.operand, self.moved(place, term.over, earlier[-1]))
            case terms.Increments():
                cuts = [self.value(term.cumulative, place | {term.cuts: cut}) for cut in self.members(term.cuts, place)]
                return np.diff([0, *cuts, 1])[self.levels[term.over].codes[place[term.over]]]
            case terms.Along():
                return self._along(term, place)
        raise NotImplementedError(term)

    def _node(self, node, place):
        if node.deterministic:
            return self.value(node.deterministic, place)
        position = self.position(node.name, place)
        if node.is_input:
            return self.dataset.observed[node.name].values[position]
        value, may_change = self.read(node.name, position)
        self.changeable_reads += may_change
        return value

    def _along(self, term, place):
        members = self.members(term.over, place, term.by)
        if term.function == "cumsum":
            members = [level for level in members if level <= place[term.over]]
        values = [self.value(term.operand, self.moved(place, term.over, level)) for level in members]
        if term.function == "rank":
            own = self.value(term.operand, place)
            return sum(value < own for value in values) + (sum(value == own for value in values) + 1) / 2
        return _REDUCTIONS[term.function.removeprefix("cum")](values)
