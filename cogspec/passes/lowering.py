"""Lowers a term to array operations at the cells that ask for it. Plates end here, as gathers and dense axes."""

import math
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, Position, listing
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_truth, const
from cogspec.ir.functions import ELEMENTARY, equal, where
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import is_finite
from cogspec.model import terms
from cogspec.model.distributions import wiener
from cogspec.model.distributions.scalar import gated
from cogspec.model.terms import Term
from cogspec.passes import cycles, reductions
from cogspec.passes.frame import Frame, compact

_FUNCTIONS = ELEMENTARY | {wiener.UPPER_LOG_ODDS: wiener.upper_log_odds}


@dataclass(frozen=True)
class States:
    """The values that a discrete node takes while it is summed out: (states, cells), NaN at cells left alone."""

    axis: str
    table: Array


class Lowerer:
    """`values` has each stochastic node as a vector over its cells, and `known` those cells that are data."""

    def __init__(
        self,
        dataset: Dataset,
        values: Mapping[str, Op],
        known: Mapping[str, Array],
        states: Mapping[str, States] | None = None,
        forward: bool = False,
    ) -> None:
        self.dataset, self.graph, self.layout = dataset, dataset.graph, dataset.layout
        self.values, self.known, self.states = values, known, states or {}
        self.forward = forward
        """Forward work needs no gradient, and gives NaN where an input is missing."""
        self.requested: dict[str, Array] = {}
        """For each stochastic node, which cells have been read."""
        self.pasts: Mapping[terms.Previous, Op] = {}
        """Vectors that stand for what these terms look back at, where a cycle is being solved or drawn."""
        self.redirected: Mapping[Term, Lowerer] = {}
        self._clock: cycles.Clock | None = None
        self._solved: dict[object, dict[terms.Previous, Op]] = {}

    def with_pasts(self, pasts: Mapping[terms.Previous, Op], clock: cycles.Clock | None = None) -> "Lowerer":
        other = copy(self)
        other.pasts, other._clock = {**self.pasts, **pasts}, clock
        return other

    def solved(self, look: terms.Previous) -> Op:
        looks = self.graph.cycles[look]
        key = looks, *(self.values.get(name) for name in sorted(self.graph.sources(look.operand)))
        if key not in self._solved:
            self._solved[key] = cycles.solve_cycle(self, looks)
        return self._solved[key][look]

    def _gated(self, frame: Frame, gate: Op) -> Frame:
        return frame.gated(gate, self._clock.steps(frame.coordinates) if self._clock else None)

    def _through_gate(self, value: Op, frame: Frame) -> Op:
        return value if frame.gate is None or self.forward else gated(frame.gate, value)

    def frame(self, plates: Collection[str], positions: Array | None = None, summed: Collection[str] = ()) -> Frame:
        """Cells of the plates' domain, behind an axis for each node in `summed`; the first of those comes first."""
        domain = self.layout.domain(plates)
        chosen = {p: levels if positions is None else levels[positions] for p, levels in domain.coordinates.items()}
        counts = {self.states[name].axis: len(self.states[name].table) for name in summed}
        for depth, (axis, count) in enumerate(reversed(counts.items()), start=1):
            chosen[axis] = np.arange(count).reshape(count, *(1,) * depth)
        return Frame(self.layout, chosen, 1 + len(counts), counts)

    def axes(self, term: Term) -> frozenset[str]:
        sources = self.graph.sources(term) if self.states else ()
        return term.plates.union(self.states[name].axis for name in sources if name in self.states)

    def lower(self, term: Term, frame: Frame) -> Op:
        key = ("node", term.node) if isinstance(term, terms.NodeValue) else term
        if key not in frame.memo:
            other = self.redirected.get(term)
            frame.memo[key] = other.lower(term, frame.moved({})) if other else self._lower(term, frame)
        return frame.memo[key]

    def once_each(self, term: Term, frame: Frame, compute: Callable[[Frame], Op]) -> Op:
        """`compute`, at only as many cells as the term has distinct values in this frame."""
        narrow, spread = frame.narrowed(self.axes(term))
        return spread(compute(narrow))

    def _lower(self, term: Term, frame: Frame) -> Op:
        levels = self.layout.levels
        match term:
            case terms.Constant():
                return const(term.value)
            case terms.NodeValue():
                return self._node(term, frame)
            case terms.Apply():
                return _FUNCTIONS[term.function](*(self.lower(operand, frame) for operand in term.operands))
            case terms.Choose():
                return self.choose(term, frame, self.lower, self.axes)
            case terms.CurrentLevel():
                return compact(frame.coordinates[str(term.level_of)])
            case terms.NamedLevel():
                return self._named_level(term, frame)
            case terms.LevelNumber():
                plate = str(term.level.level_of)
                if (texts := np.flatnonzero(np.isnan(levels[plate].numbers))).size:
                    label = levels[plate].label(texts[0])
                    message = f"a level of {plate} is used as a number, but its label '{label}' is not one"
                    hint = 'compare levels with labels in quotes, as in == "text", or map labels to numbers in a node'
                    raise InputError(message, term.position, hint=hint)
                return self._look_up(term.level, levels[plate].numbers, frame)
            case terms.LevelOrder():
                self.require_order(str(term.level.level_of), term.position)
                return self._look_up(term.level, levels[str(term.level.level_of)].codes, frame)
            case terms.HasLabel():
                own = levels[str(term.level.level_of)]
                return self._look_up(term.level, np.isin(own.codes, list(map(own.code_of, term.labels))), frame)
            case terms.IsMissing():
                if term.node not in self.dataset.observed:
                    raise InputError(f"missing({term.node}) needs an observed node")
                return compact(
                    np.isnan(self.dataset.observed[term.node].values)[self._positions(term.node, frame, None)]
                )
            case terms.Pick():
                return self._pick(term, frame)
            case terms.Previous():
                return self._previous(term, frame)
            case terms.Increments():
                return self._increments(term, frame)
            case terms.Along():
                return reductions.lower_along(self, term, frame)
        assert isinstance(term, terms.Unlisted)
        raise self.unlisted(term, frame.coordinates[term.plate])

    def unlisted(self, term: terms.Unlisted, reached: Array) -> InputError:
        labels = dict.fromkeys(self.layout.levels[term.plate].label(level) for level in np.unique(reached)[:50])
        return InputError(f"the mapping has no entry for the {term.plate} {listing(labels)}", term.position)

    def require_order(self, plate: str, position: Position | None) -> None:
        if not self.layout.levels[plate].has_order:
            hint = f"state it with labels: [{listing(self.layout.levels[plate].labels or ())}]"
            raise InputError(f"this depends on the order of the levels of {plate}, which are text", position, hint=hint)

    def _positions(self, name: str, frame: Frame, position: Position | None) -> Array:
        positions = self.dataset.domain(name).position(frame.coordinates)
        if (positions < 0).any():
            raise InputError(f"{name} is indexed by levels that do not share their parents", position)
        return positions

    def _node(self, term: terms.NodeValue, frame: Frame) -> Op:
        node = self.graph.nodes[term.node]
        if (definition := node.deterministic) is not None:
            return self.once_each(term, frame, lambda narrow: self.lower(definition, narrow))
        positions = self._positions(node.name, frame, term.position)
        if node.is_input:
            values = self.dataset.observed[node.name].values[positions]
            if not self.forward and np.isnan(values).any():
                cell = self.dataset.describe_cell(node.name, np.ravel(positions)[np.argmax(np.isnan(values))])
                hint = f"fill it in, drop the row with `where`, or give {node.name} a dist so that it is inferred"
                raise InputError(f"the input {cell} is missing, and is needed here", term.position, hint=hint)
            return compact(values)
        if node.name not in self.requested:
            self.requested[node.name] = np.zeros(self.dataset.domain(node.name).size, dtype=bool)
        self.requested[node.name][positions] = True
        if node.name in self.known and not np.isnan(values := self.known[node.name][positions]).any():
            return compact(values)
        if states := self.states.get(node.name):
            return compact(states.table[frame.coordinates[states.axis], positions])
        return self._through_gate(shapes.take(self.values[node.name], positions), frame)

    def choose(
        self,
        term: terms.Choose,
        frame: Frame,
        lower: Callable[[Term, Frame], Op],
        axes: Callable[[Term], Collection[str]],
    ) -> Op:
        """A conditional, in which the branch not taken affects neither the value nor the gradient."""
        condition = as_truth(self.lower(term.condition, frame))
        if condition.is_number(1) or condition.is_number(0):
            return lower(term.then if condition.is_number(1) else term.otherwise, frame)

        def branch(part: Term, taken: Op) -> Op:
            if taken.is_const:
                narrow, spread = frame.narrowed(axes(part), taken.value)
                return spread(lower(part, narrow))
            plain = lower(part, frame)
            return plain if self._is_tame(part, plain) else lower(part, self._gated(frame, taken))

        return where(condition, branch(term.then, condition), branch(term.otherwise, ~condition))

    def _is_tame(self, term: Term, value: Op) -> bool:
        """Whether it is finite for certain. Ranges alone cannot tell, since they ignore overflow."""
        pending, seen = [term], set[str]()
        while pending:
            for part in terms.walk(pending.pop()):
                if isinstance(part, terms.Apply) and part.function in ("exp", "^"):
                    return False
                if isinstance(part, terms.NodeValue) and part.node not in seen:
                    seen.add(part.node)
                    pending += filter(None, [self.graph.nodes[part.node].deterministic])
        return is_finite(value.range)

    def at_level(self, level: Op, plate: str, frame: Frame, compute: Callable[[Frame], Op]) -> Op:
        """`compute` with the plate set to `level`, which may depend on parameters."""
        if level.is_const:
            is_missing = np.isnan(level.value)
            result = compute(frame.at(plate, np.where(is_missing, 0, level.value).astype(np.int64)))
            return where(const(is_missing), math.nan, result)
        ancestors = self.layout.plates[plate].ancestors
        wide, real = frame.across(plate, ancestors if all(name in frame.coordinates for name in ancestors) else ())
        is_chosen = equal(level, const(wide.coordinates[plate])) & const(real)
        options = compute(wide)
        if not is_finite(options.range):
            options = compute(self._gated(wide, is_chosen))
        chosen = shapes.sum_first(shapes.along(where(is_chosen, options, 0.0), len(real), frame.rank))
        return where(level >= 0, chosen, math.nan)

    def _look_up(self, level: Term, table: Array, frame: Frame) -> Op:
        plate = str(level.level_of)
        return self.at_level(self.lower(level, frame), plate, frame, lambda at: compact(table[at.coordinates[plate]]))

    def _named_level(self, term: terms.NamedLevel, frame: Frame) -> Op:
        plate = str(term.level_of)
        found = self.layout.level_with_code(
            plate, np.array(self.layout.levels[plate].code_of(term.label)), frame.coordinates
        )
        if (found < 0).any():
            everywhere = " within every one of its parents" if self.layout.plates[plate].ancestors else ""
            raise InputError(f"plate {plate} has no level '{term.label}'{everywhere}", term.position)
        return compact(found)

    def _pick(self, term: terms.Pick, frame: Frame) -> Op:
        # Every index is read in the original frame, so that x[a=b, b=a] swaps the axes.
        pending = [(axis, self.lower(index, frame)) for axis, index in zip(term.axes, term.indices, strict=True)]

        def remaining(done: int, moved: Frame) -> Op:
            if done == len(pending):
                return self.lower(term.target, moved)
            axis, level = pending[done]
            return self.at_level(level, axis, moved, lambda further: remaining(done + 1, further))

        return remaining(0, frame)

    def _previous(self, term: terms.Previous, frame: Frame) -> Op:
        self.require_order(term.over, term.position)
        grouping = self.layout.grouping(term.over, term.by)
        current = frame.coordinates[term.over]
        has_past = grouping.ranks[current] > 0
        earlier = grouping.members[np.maximum(grouping.ranks[current] - 1, 0), grouping.groups[current]]

        before = frame.at(term.over, earlier)
        if term in self.graph.cycles and has_past.any():
            past = self._through_gate(cycles.read_past(self, term, before), before)
        else:
            past = self.where_wanted(term.operand, before, has_past)
        return where(const(has_past), past, self.where_wanted(term.initial, frame, ~has_past))

    def where_wanted(self, term: Term, frame: Frame, wanted: Array) -> Op:
        """The term at the wanted cells, and any defined value at the others."""
        if not wanted.any():
            return const(0.0)
        narrow, spread = frame.narrowed(self.axes(term), wanted)
        return spread(self.lower(term, narrow))

    def _increments(self, term: terms.Increments, frame: Frame) -> Op:
        levels, cuts = self.layout.levels[term.over], self.layout.levels[term.cuts]
        for plate in (term.over, term.cuts):
            self.require_order(plate, term.position)
        if cuts.parents or len(cuts) != levels.label_count - 1:
            message = f"cumulative= needs one value fewer than the {levels.label_count} levels of {term.over}"
            raise InputError(f"{message}, but {term.cuts} has {len(cuts)}", term.position)

        def up_to(rank: Array) -> Op:
            inner = self.lower(term.cumulative, frame.at(term.cuts, np.clip(rank, 0, len(cuts) - 1)))
            return where(const(rank < 0), 0.0, where(const(rank >= len(cuts)), 1.0, inner))

        ranks = levels.codes[frame.coordinates[term.over]]
        return up_to(ranks) - up_to(ranks - 1)
