"""Checks `Engine.density`: every primitive's value and gradient, held sites and tuning."""

from collections.abc import Iterable
from functools import cache, partial

import numpy as np

from cogspec.conformance.cases import ELEMENTWISE, STRUCTURAL, STRUCTURAL_SIZE
from cogspec.conformance.outcome import Checks, attempt, require, require_close, require_no_compile
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_number, variable
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import square
from cogspec.ir.ranges import ANYTHING
from cogspec.plugin import Array, Backend, Program

_STEP = 1e-5
_INSTANT = 0.05
"""Processor seconds. No library compiles the whole table of primitives in less."""


def case_output(name: str, x: Op) -> Op:
    if name in STRUCTURAL:
        result = STRUCTURAL[name](x)
    else:
        result = ELEMENTWISE[name].build(*(shapes.rows(x, index, index + 1) for index in range(x.size)))
    return shapes.flat(as_number(result), result.shape)


def ordinary_point(name: str) -> Array:
    return np.sin(np.arange(1.0, STRUCTURAL_SIZE + 1)) if name in STRUCTURAL else np.ravel(ELEMENTWISE[name].points[0])


class _Table:
    """Many cases in one compile. Each is multiplied by weights, whose gradient then shows its value."""

    def __init__(self, backend: Backend, names: Iterable[str]) -> None:
        self.point = {"plain": np.array([0.5, -1.0])}
        self.outputs: dict[str, tuple[str, Op]] = {}
        plain, held, centre = (variable(name, (2,)) for name in ("plain", "held", "centre"))
        factors = {"plain": -shapes.total(square(plain - centre) * held)}
        for index, name in enumerate(names):
            site, x = f"case{index}", ordinary_point(name)
            operands = variable(site, x.shape, ANYTHING)
            output = case_output(name, operands)
            self.outputs[name] = site, output
            self.point |= {site: x, f"{site}.weights": 1 + np.arange(output.size) / 8}
            factors[site] = shapes.total(variable(f"{site}.weights", output.shape) * output)
            # In a real program every free site has a gradient, which a library may rely on.
            factors[site] += shapes.total(operands * variable("zero", (1,)))
        self.program = Program(
            free={name: value.size for name, value in self.point.items()},
            held={"held": 2, "zero": 1, "unread": 1},
            tuning={"centre": np.zeros(2), "unused": np.zeros(3)},
            factors=factors,
            log_density=shapes.total(shapes.stack(list(factors.values()))),
            values={},
        )
        self.point |= {"held": np.array([2.0, 3.0]), "zero": np.zeros(1), "unread": np.zeros(1)}
        self.engine = backend.compile(self.program)
        self.density = self.engine.density(self.program.tuning)
        self.density(self.position())

    def position(self, **changed: Array) -> Array:
        return np.concatenate(list((self.point | changed).values()))

    def at(self, name: str, x: Array) -> tuple[Array, Array, Array]:
        """The backend's value and weighted gradient, and the NumPy evaluator's value."""
        site, output = self.outputs[name]
        gradient, slices = np.array(self.density(self.position(**{site: x}))[1]), self.program.slices
        expected = evaluate(output, {site: x[:, None]}, 1)[:, 0]
        return gradient[slices[f"{site}.weights"]], gradient[slices[site]], expected

    def check_case(self, name: str) -> None:
        if name in STRUCTURAL:
            return self.check_structural(name)
        for point in ELEMENTWISE[name].points:
            value, slopes, expected = self.at(name, x := np.ravel(point))
            require_close(f"the value at {point}", value, expected)
            wanted = np.ravel(np.array(ELEMENTWISE[name].slopes(*x), dtype=float))
            wanted = np.where(np.isnan(wanted), np.nan_to_num(slopes), wanted)
            require_close(f"the gradient at {point}", slopes, wanted, relative=1e-6)
        return None

    def check_structural(self, name: str) -> None:
        site, output = self.outputs[name]
        value, gradient, expected = self.at(name, x := self.point[site])
        require_close("the value", value, expected, absolute=1e-14)
        steps = _STEP * np.eye(x.size)
        above, below = (evaluate(output, {site: x[:, None] + side * steps}, x.size) for side in (1, -1))
        differences = self.point[f"{site}.weights"] @ (above - below) / (2 * _STEP)
        require_close("the gradient", gradient, differences, relative=1e-6, absolute=1e-7)

    def check_whole(self, centre: float = 0.0, **changed: Array) -> None:
        tuning = self.program.tuning | {"centre": np.full(2, centre)}
        density, position = self.engine.density(tuning), self.position(**changed)
        self.engine.density(tuning | {"centre": np.full(2, centre + 1)})(position)
        value, gradient = density(position)
        expected = evaluate(self.program.log_density, self.program.inputs(position[:, None], tuning), 1)[0]
        require_close("the log density", value, expected)
        require(np.shape(gradient) == (self.program.free_size,), "the gradient must cover the free sites alone")
        point = self.point | changed
        require_close("the gradient", gradient[:2], -2 * (point["plain"] - centre) * point["held"])

    def check_results_last(self) -> None:
        first = self.density(self.position())[1]
        kept = np.array(first)
        self.density(self.position(plain=np.ones(2)))
        require(np.array_equal(first, kept, equal_nan=True), "a later call changed a gradient that was returned")

    def check_retuning(self) -> None:
        tuning = self.program.tuning
        require_no_compile(
            lambda new: self.engine.density(tuning | {"centre": np.full(2, new)})(self.position()), _INSTANT
        )


def checks(backend: Backend) -> Checks:
    names = (*ELEMENTWISE, *STRUCTURAL)
    table = cache(partial(_Table, backend))
    # If the whole table does not compile, each case is compiled alone to show which is at fault.
    is_whole = attempt("", partial(table, names)).error is None
    base = partial(table, names if is_whole else ())
    yield "log density and gradient", lambda: base().check_whole()
    if attempt("", base).error:
        return
    yield "held sites", lambda: base().check_whole(held=np.array([5.0, 0.0]))
    yield "tuning", lambda: base().check_whole(centre=0.7)
    yield "tuning without a compile", lambda: base().check_retuning()
    yield "results outlast later calls", lambda: base().check_results_last()

    def check_case(name: str) -> None:
        table(names if is_whole else (name,)).check_case(name)

    yield from ((name, partial(check_case, name)) for name in names)
