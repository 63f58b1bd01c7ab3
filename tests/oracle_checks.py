"""Holds a compiled model, and each backend's version of it, against the oracle."""

import json
import os
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from oracle import Oracle

from cogspec.data.binding import bind
from cogspec.inference.backend import load_backend
from cogspec.ir.evaluate import evaluate
from cogspec.passes.compiler import compile_model
from cogspec.passes.plan import Plan
from cogspec.passes.thresholds import Threshold
from cogspec.spec.loader import load_text

THOROUGH = bool(os.environ.get("COGSPEC_THOROUGH"))
"""Set the variable for more seeds, and for every case on both real backends."""
BACKENDS = ["numpyro", "pytensor", *["pymc"] * THOROUGH]
PLAIN = Plan(tighten=False, thresholds=False, collapse=False, reparameterise=False)
_STEP = 1e-5


def dataset_of(spec):
    """From YAML, or from the same as Python values."""
    return bind(load_text(spec if isinstance(spec, str) else json.dumps(spec)))


def assert_close(actual, expected):
    """To 1e-8; the relative part only matters for sums so large that rounding exceeds that."""
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=1e-8, equal_nan=False)


@dataclass
class Trial:
    """A compiled model under arbitrary tuning, and a random position of positive density."""

    dataset: object
    plan: Plan = Plan()
    seed: int = 0
    keep: tuple = ()
    climbs: int = 0
    counts: range | None = None
    """The values that the oracle tries for a summed count. By default it takes the compiler's."""
    breaks: np.ndarray | None = None
    """Where the likelihood of a summed continuous node may jump. By default, at every value of an input."""

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.compiled = compile_model(self.dataset, self.plan, self.keep)
        self.program, self.latent = self.compiled.program, self.compiled.pruned.latent
        self.tuning = {name: self.rng.uniform(0, 2, value.shape) for name, value in self.program.tuning.items()}

    def run(self, op, positions):
        """Positions are columns."""
        return evaluate(op, self.program.inputs(positions, self.tuning), positions.shape[1])

    def log_density(self, position):
        return self.run(self.program.log_density, position[:, None])[0]

    def random_positions(self, count, spread):
        positions = spread * self.rng.standard_normal((self.program.size, count))
        for held in (walk.held for walk in self.compiled.walks if walk.held.move != "real"):
            values = np.repeat(held.start[..., None], count, axis=-1)
            if held.move == "whole":
                values = values + self.rng.integers(np.minimum(held.counts, 6)[:, None], size=values.shape)
            positions[self.program.slices[held.site.attrs[0]]] = self.rng.permuted(values, axis=0).reshape(-1, count)
        return positions

    @cached_property
    def position(self):
        for spread in (0.7, 0.2, 0.05, *(3,) * 30):
            positions = self.random_positions(30, spread)
            if (finite := np.isfinite(self.run(self.program.log_density, positions))).any():
                return self._climbed(positions[:, np.argmax(finite)])
        raise AssertionError("no position has positive density")

    def _climbed(self, position):
        """Far from the data, probabilities round to 0 and 1 in the oracle, which does not work in log space."""
        is_free = (np.arange(position.size) < self.program.free_size)[:, None]
        for _ in range(self.climbs):
            moves = self.rng.standard_normal((position.size, 30)) * (self.rng.random((position.size, 30)) < 0.3)
            tried = position[:, None] + is_free * moves * np.append(0, np.geomspace(1e-4, 1.5, 29))
            tried[: self.program.free_size, -1] = position[: self.program.free_size] * self.rng.uniform(0.3, 1)
            position = tried[:, np.nanargmax(self.run(self.program.log_density, tried))]
        return position

    def latent_values(self, position):
        values = {name: self.run(op, position[:, None])[:, 0] for name, op in self.program.values.items()}
        return {(name, cell): value[cell] for name, value in values.items() for cell in self.cells(name)}

    def cells(self, name):
        return np.flatnonzero(self.latent[name]).tolist()

    def oracle(self, position):
        summed, spans = {}, {}
        for found in self.compiled.sums:
            for name in found.nodes:
                for cell in self.cells(name):
                    if self.dataset.graph.nodes[name].is_discrete:
                        summed[name, cell] = self._values_to_try(found, name)
                    else:
                        spans[name, cell] = self._spans
                        summed[name, cell] = list(self._spans)
        return Oracle(self.dataset, self.latent_values(position), summed, spans)

    def _values_to_try(self, found, name):
        if plate := self.dataset.graph.nodes[name].level_of:
            return range(len(self.dataset.layout.levels[plate]))
        if self.counts or isinstance(found, Threshold):
            return self.counts
        table = found.layers[found.nodes.index(name)].states.table
        return range(int(np.nanmin(table)), int(np.nanmax(table)) + 1)

    @cached_property
    def _spans(self):
        inputs = [
            found.values for name, found in self.dataset.observed.items() if self.dataset.graph.nodes[name].is_input
        ]
        breaks = np.unique(np.concatenate(inputs) if self.breaks is None else self.breaks)
        edges = [-np.inf, *breaks, np.inf]
        inside = [breaks[0] - 1e-3, *(breaks[1:] + breaks[:-1]) / 2, breaks[-1] + 1e-3]
        return dict(zip(inside, zip(edges, edges[1:], strict=False), strict=True))

    def expected_at(self, position):
        return self.oracle(position).log_density() + self.run(self.compiled.log_jacobian, position[:, None])[0]

    @cached_property
    def expected(self):
        return self.expected_at(self.position)

    def slopes(self, op, coordinates, step=_STEP):
        """Five-point differences at the position, with the coordinates along a last axis."""
        steps = step * np.eye(self.program.size)[:, coordinates]
        at = {k: self.run(op, self.position[:, None] + k * steps) for k in (-2, -1, 1, 2)}
        return (8 * (at[1] - at[-1]) - (at[2] - at[-2])) / (12 * step)

    @cached_property
    def expected_gradient(self):
        """Where the density is steep, the step shrinks until the density changes by a hundredth over it."""
        along = partial(self.slopes, self.program.log_density, np.arange(self.program.free_size))
        return along(0.01 / np.maximum(np.abs(along()), 0.01 / _STEP))

    def check_density(self):
        assert_close(self.log_density(self.position), self.expected)

    def check_jacobian(self):
        sites = [*self.program.free, *(w.held.site.attrs[0] for w in self.compiled.walks if w.held.move == "real")]
        coordinates = [index for site in sites for index in range(self.program.size)[self.program.slices[site]]]
        nodes = [self.dataset.graph.nodes[name] for name in self.program.values]
        rows = [
            self.slopes(self.program.values[node.name], coordinates)[self._independent_cells(node)]
            for node in nodes
            if not node.is_discrete
        ]
        expected = np.linalg.slogdet(np.concatenate(rows))[1] if rows else 0
        actual = self.run(self.compiled.log_jacobian, self.position[:, None])[0]
        np.testing.assert_allclose(actual, expected, atol=1e-5)

    def _independent_cells(self, node):
        """A simplex has one cell that the others fix, and a correlation matrix is fixed by one triangle."""
        draw, domain = node.draws[0], self.dataset.domain(node.name)
        if draw.family.name == "LKJ":
            return self.latent[node.name] & np.less(*(domain.coordinates[plate] for plate in draw.over))
        if draw.family.name == "Dirichlet":
            return (
                self.latent[node.name]
                & (self.dataset.layout.levels[draw.over[0]].codes > 0)[domain.coordinates[draw.over[0]]]
            )
        return self.latent[node.name]

    def check_backend(self, name):
        value, gradient = density_on(name, self.program, self.tuning)(self.position)
        assert_close(value, self.expected)
        rounding = 1e-14 * max(abs(self.expected), 100) / _STEP
        np.testing.assert_allclose(gradient, self.expected_gradient, rtol=1e-6, atol=10 * rounding, equal_nan=False)


def density_on(backend, program, tuning):
    """`pytensor` stands in for PyMC, which is slow to compile: the same model and rewrites, run by an interpreter."""
    if backend != "pytensor":
        return load_backend(backend).compile(program).density(tuning)
    model = load_backend("pymc").native_model(program, tuning)
    import pytensor

    # nutpie rewrites once before it differentiates.
    sites, total = model.value_vars, pytensor.graph.rewrite_graph(model.logp(), include=["canonicalize", "stabilize"])
    rewrites = pytensor.compile.get_mode("NUMBA").excluding("fusion", "numba", "inplace").provided_optimizer
    mode = pytensor.compile.Mode("py", rewrites)
    gradients = pytensor.grad(total, sites, disconnected_inputs="ignore")
    function = pytensor.function(sites, [total, *gradients], mode=mode, on_unused_input="ignore")

    def density(position):
        for name in program.held:
            model[name].set_value(position[program.slices[name]])
        with np.errstate(all="ignore"):
            value, *parts = function(*(position[program.slices[name]] for name in program.free))
        return float(value), np.concatenate([[], *parts])

    return density
