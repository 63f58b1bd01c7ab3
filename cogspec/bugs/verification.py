"""Holds the written spec to the unrolled model, cell by cell, before anything is saved.

The stochastic nodes get arbitrary values, and the spec computes the rest. Each BUGS statement, computed from those
same values, must then give what the spec has: a node's value, or a distribution with its arguments and bounds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cogspec.bugs.frames import Arrays, Frame, find_rows, look_up, put
from cogspec.bugs.laws import Law
from cogspec.bugs.model import Definition, Model, element
from cogspec.bugs.points import draw_point
from cogspec.bugs.scopes import Draft
from cogspec.bugs.tree import Call, Expression, Number, call, rewritten, spelling
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, blame
from cogspec.ir import shapes
from cogspec.ir.core import Op, variable
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Node
from cogspec.passes.frame import Frame as SpecFrame
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import value_term
from cogspec.passes.prune import gather_evidence

_TOLERANCE = 1e-7
_SPREADS = ((0.05, 0.95), (0.001, 0.02), (0.4, 0.6), (0.98, 0.999))
"""Where in its range each value is drawn. An expression that is undefined at one point is seldom so at all four."""


@dataclass(frozen=True)
class _Claim:
    """That an expression of the model equals an operation of the spec, at these iterations."""

    definition: Definition
    what: str
    tree: Expression
    frame: Frame
    op: Op


def _mismatch(definition: Definition, what: str) -> InputError:
    message = (
        f"the translation of {spelling(definition.name)} differs from this statement in {what}, so it is not written"
    )
    return InputError(message, definition.position, hint="write this part of the spec by hand")


def verify(model: Model, draft: Draft, dataset: Dataset) -> None:
    _Verifier(model, draft, dataset).run()


class _Verifier:
    def __init__(self, model: Model, draft: Draft, dataset: Dataset) -> None:
        self.model, self.draft, self.dataset = model, draft, dataset
        self.levels = dataset.layout.levels
        self.evidence = gather_evidence(dataset)
        free = {node.name: variable(node.name, (dataset.domain(node.name).size,)) for node in dataset.graph.stochastic}
        self.lowerer = Lowerer(dataset, free, self.evidence.known, forward=True)

    def run(self) -> None:
        places = {definition: self._positions(definition) for definition in self.model.definitions}
        claims: list[_Claim] = []
        for definition, positions in places.items():
            with blame(definition.position):
                claims += self._claims(definition, positions)
        rng = np.random.default_rng(0)
        points = [draw_point(self.model, rng, spread) for spread in _SPREADS]
        ops = [shapes.broadcast(claim.op, (claim.frame.size,)) for claim in claims]
        results = Evaluator(ops)(self._inputs(places, points), len(points))
        for claim, result in zip(claims, results, strict=True):
            if not (definition := claim.definition).law:
                result[:] = self._as_numbers(definition, result)
                for point, values in zip(points, result.T, strict=True):
                    put(point[definition.name], definition.cells, values)
        for claim, result in zip(claims, results, strict=True):
            _compare(claim, points, result)
        for definition in self.model.definitions:
            _require_indices_in_range(definition, self.model.known, points)

    def _node(self, definition: Definition) -> Node:
        return self.dataset.graph.nodes[self.draft.nodes[definition.name]]

    def _inputs(self, places: dict[Definition, Array], points: list[Arrays]) -> Arrays:
        """The stochastic nodes as the spec holds them: a row for each cell, and a column for each point."""
        inputs = {name: np.zeros((op.size, len(points))) for name, op in self.lowerer.values.items()}
        for definition, positions in places.items():
            node = self._node(definition)
            for column, point in enumerate(points if definition.law else ()):
                values = look_up(point[definition.name], definition.cells)
                if node.level_of:
                    values = self._level_indices(node.level_of, values, node.name, positions)
                inputs[node.name][positions, column] = values
        return inputs

    def _as_numbers(self, definition: Definition, values: Array) -> Array:
        """A spec holds a level by its place, and BUGS by its label."""
        if (plate := self._node(definition).level_of) is None:
            return values
        return np.append(self.levels[plate].numbers, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]

    def _positions(self, definition: Definition) -> Array:
        domain = self.dataset.domain(self.draft.nodes[definition.name])
        axes = [plate.name for plate in self.draft.plates.axes[definition.name]]
        labels = [self.levels[plate].numbers[domain.coordinates[plate]] for plate in axes]
        positions = find_rows(np.reshape(labels, (len(axes), domain.size)).T, definition.cells)
        if (positions < 0).any() or domain.size != len(self.draft.variables[definition.name].cells):
            raise _mismatch(definition, "its cells")
        return positions

    def _level_indices(self, plate: str, labels: Array, node: str, positions: Array) -> Array:
        distinct, inverse = np.unique(labels.astype(int), return_inverse=True)
        codes = np.array([self.levels[plate].code_of(str(label)) for label in distinct])[inverse]
        coordinates = {name: own[positions] for name, own in self.dataset.domain(node).coordinates.items()}
        return self.dataset.layout.level_with_code(plate, codes, coordinates)

    def _claims(self, definition: Definition, positions: Array) -> Iterator[_Claim]:
        node = self._node(definition)
        at = self.lowerer.frame(node.plates, positions)
        if not isinstance(law := definition.value, Law):
            yield _Claim(
                definition, "its value", law, definition.frame, self.lowerer.lower(value_term(self.dataset, node), at)
            )
            return
        plates = self.draft.plates.axes[definition.name]
        if node.joint_plates != tuple(
            p.name for p, i in zip(plates, definition.indices, strict=True) if i == law.joint
        ):
            raise _mismatch(definition, "which cells are drawn together")
        given = self.evidence.known.get(node.name, np.full(self.dataset.domain(node.name).size, np.nan))[positions]
        if not np.array_equal(self._as_numbers(definition, given), self.model.observations(definition), equal_nan=True):
            raise _mismatch(definition, "its data")
        yield from self._bound_claims(definition, positions, law.truncation, node.truncation)
        is_censored = definition.frame.values(law.censored_when, self.model.known) == 1 if law.censored_when else False
        found = self.evidence.censored.get(node.name)
        if np.any(is_censored != (False if found is None else found[positions])):
            raise _mismatch(definition, "which cells are censored")
        if node.censoring and np.any(is_censored):
            yield from self._bound_claims(
                definition.only(np.asarray(is_censored)), positions[is_censored], law.censoring, node.censoring.bounds
            )
        yield from self._argument_claims(definition, law, positions, self._draw(definition, node.dist, at))

    def _bound_claims(
        self,
        definition: Definition,
        positions: Array,
        wanted: tuple[Expression | None, ...],
        found: tuple[terms.Term | None, ...],
    ) -> Iterator[_Claim]:
        at = self.lowerer.frame(self._node(definition).plates, positions)
        for tree, term in zip(wanted, found, strict=True):
            if tree and term:
                yield _Claim(definition, "a bound", tree, definition.frame, self.lowerer.lower(term, at))
            elif tree or term:
                raise _mismatch(definition, "a bound")

    def _draw(self, definition: Definition, dist: terms.Term | None, at: SpecFrame) -> terms.Draw:
        """The branch of the node's distribution that all of the definition's cells take."""
        while isinstance(dist, terms.Choose) and (condition := self.lowerer.lower(dist.condition, at)).is_const:
            if np.all(condition.value != 0) == np.all(condition.value == 0):
                break
            dist = dist.then if np.all(condition.value != 0) else dist.otherwise
        if not isinstance(dist, terms.Draw) or not definition.law or dist.family.name != definition.law.family:
            raise _mismatch(definition, "its distribution")
        return dist

    def _argument_claims(
        self, definition: Definition, law: Law, positions: Array, draw: terms.Draw
    ) -> Iterator[_Claim]:
        node = self._node(definition)
        for name, tree in law.arguments.items():
            frame, at = definition.frame, self.lowerer.frame(node.plates, positions)
            if law.inner and law.is_inside(name):
                frame, owners = frame.entered(law.inner, self.model.known)
                plate = self.draft.inner_plates[definition.name].name
                levels = self._level_indices(plate, frame.counters[law.inner.counter], node.name, positions[owners])
                at = self.lowerer.frame(node.plates, positions[owners]).at(plate, levels)
            yield _Claim(definition, f"the argument {name}", tree, frame, self.lowerer.lower(draw.arguments[name], at))


def _require_indices_in_range(definition: Definition, known: Arrays, points: list[Arrays]) -> None:
    """BUGS stops when a parameter takes an index out of range, and a spec would go on with some other value."""
    for read, frame in definition.reads(known):
        for point in points if not all(frame.knows(index, known) for index in read.indices) else ():
            cells = frame.cells(read.indices, point)
            if (wrong := ((cells < 1) | (cells > known[read.name].shape) | (cells % 1 > 0)).any(axis=1)).any():
                message = f"this can read {element(spelling(read.name), cells[wrong][0])}, which does not exist"
                raise InputError(message, read.position or definition.position)


def _nudged(tree: Expression) -> Expression:
    """Shows how much rounding costs where, as in log(1 - phi(x)), the spec's arithmetic is the more exact."""
    is_saturating = isinstance(tree, Call) and tree.function in ("Phi", "logistic", "exp", "tanh")
    return call("*", tree, Number(1 - 1e-14)) if is_saturating else tree


def _compare(claim: _Claim, points: list[Arrays], found: Array) -> None:
    definition = claim.definition
    with blame(definition.position):
        wanted = np.transpose([claim.frame.values(claim.tree, point) for point in points])
    is_defined = np.isfinite(wanted)
    if not is_defined.any():
        message = f"{claim.what} is undefined wherever it was tried, so its translation cannot be checked"
        raise InputError(
            message, definition.position, hint="look for an index that is not a whole number or is out of range"
        )
    with np.errstate(all="ignore"):
        excess = np.where(is_defined, np.abs(wanted - found) - _TOLERANCE * (np.abs(wanted) + 1e-3), 0)
        if not np.all(excess <= 0):
            nudged = np.transpose([claim.frame.values(rewritten(claim.tree, _nudged), point) for point in points])
            if not np.all((excess <= 0) | (excess <= np.nan_to_num(np.abs(nudged - wanted), nan=np.inf))):
                raise _mismatch(definition, claim.what)
    if claim.what == "the argument n" and (is_broken := np.where(is_defined, wanted, 0) % 1 > 0).any():
        place = element(spelling(definition.name), definition.cells[is_broken.any(axis=1)][0])
        hint = "WinBUGS lets it be continuous and a spec does not; give it a discrete prior, such as dcat"
        raise InputError(f"the number of trials of {place} need not be a whole number", definition.position, hint=hint)
