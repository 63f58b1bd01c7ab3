"""Multinomial NUTS (Betancourt, 2017). Its loops and branches are a machine's, so a backend can compile it.

Leaves are numbered as they are made, and trees merge as the digits of a binary counter carry.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from cogspec.inference.adaptation import Metric

MOST_DEPTH = 10

_DIVERGENCE = 1000.0


class Machine(Protocol):
    """Values are arrays, numbers and nested tuples of them. `Interpreter` shows what each method does."""

    xp: Any

    def loop(self, goes_on: Callable[[Any], Any], advance: Callable[[Any], Any], state: Any) -> Any: ...

    def choose(self, condition: Any, if_true: Any, if_false: Any) -> Any: ...

    def shelf(self, count: int, like: Any) -> Any: ...

    def put(self, shelf: Any, place: Any, value: Any) -> Any: ...

    def get(self, shelf: Any, place: Any, like: Any) -> Any: ...

    def uniform(self, label: Any) -> Any:
        """A random number. No two calls in one transition have the same label, which is an integer."""


class Interpreter:
    xp: Any = np

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def loop(self, goes_on: Callable[[Any], Any], advance: Callable[[Any], Any], state: Any) -> Any:
        while goes_on(state):
            state = advance(state)
        return state

    def choose(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        return if_true if condition else if_false

    def shelf(self, count: int, like: Any) -> Any:
        return [like] * count

    def put(self, shelf: Any, place: Any, value: Any) -> Any:
        shelf[place] = value
        return shelf

    def get(self, shelf: Any, place: Any, like: Any) -> Any:
        return shelf[place]

    def uniform(self, label: Any) -> Any:
        return self._rng.random()


class Point(NamedTuple):
    position: Any
    force: Any
    log_density: Any


class Transition(NamedTuple):
    point: Point
    is_sound: Any
    """False if it diverged."""
    steps: Any
    acceptances: Any
    """Summed over the steps."""


class _End(NamedTuple):
    position: Any
    momentum: Any
    force: Any


class _Tree(NamedTuple):
    """The momenta of the first leaf, of the last and of all together; and the leaf that has been drawn."""

    first: Any
    last: Any
    total: Any
    choice: Point
    log_weight: Any


class _Growth(NamedTuple):
    made: Transition
    goes_on: Any
    end: _End
    waiting: Any
    """A shelf with a tree of 2^k leaves at k, which merges with the next one of its size."""


def transition(
    machine: Machine,
    density: Callable[[Any], tuple[Any, Any]],
    metric: Metric,
    step: Any,
    most_depth: Any,
    start: Point,
    momentum: Any,
) -> Transition:
    xp, energy = machine.xp, 0.5 * (momentum @ momentum) - start.log_density
    root = _Tree(momentum, momentum, momentum, start, 0.0)

    def add_leaf(growth: _Growth, depth: Any, step: Any) -> _Growth:
        position, momentum, value, force = metric.leapfrog(density, step, *growth.end)
        gain, number = energy + value - 0.5 * (momentum @ momentum), growth.made.steps + 1
        is_sound = (gain > -_DIVERGENCE) & (gain < np.inf)

        def carry(state: Any) -> Any:
            level, tree, _ = state
            chance = machine.uniform(number * (MOST_DEPTH + 1) + level)
            return level + 1, *_merge(machine, machine.get(growth.waiting, level, root), tree, level == depth, chance)

        level, tree, goes_on = machine.loop(
            lambda state: state[2] & (number >> state[0] & 1 == 1),
            carry,
            (0, _Tree(momentum, momentum, momentum, Point(position, force, value), gain), is_sound),
        )
        acceptances = growth.made.acceptances + machine.choose(is_sound, xp.exp(xp.minimum(gain, 0.0)), 0.0)
        made = Transition(machine.choose(level > depth, tree.choice, growth.made.point), is_sound, number, acceptances)
        return _Growth(made, goes_on, _End(position, momentum, force), machine.put(growth.waiting, level, tree))

    def double(state: Any) -> Any:
        growth, depth, step, other = state
        ends = (step, growth.end, other), (-step, other, growth.end)
        step, end, other = machine.choose(machine.uniform(-depth) < 0.5, *ends)
        whole = machine.get(growth.waiting, depth, root)._replace(first=other.momentum, last=end.momentum)
        growth = machine.loop(
            lambda growth: growth.goes_on & (growth.made.steps + 1 < 2 << depth),
            lambda growth: add_leaf(growth, depth, step),
            growth._replace(end=end, waiting=machine.put(growth.waiting, depth, whole)),
        )
        return growth, depth + 1, step, other

    end = _End(start.position, momentum, start.force)
    growth = _Growth(Transition(start, True, 0, 0.0), True, end, machine.shelf(MOST_DEPTH + 1, root))
    return machine.loop(lambda state: state[0].goes_on & (state[1] < most_depth), double, (growth, 0, step, end))[
        0
    ].made


def _merge(machine: Machine, old: _Tree, new: _Tree, is_whole: Any, chance: Any) -> tuple[_Tree, Any]:
    """The joined tree, and whether it has yet to turn back."""
    total, log_weight = old.total + new.total, machine.xp.logaddexp(old.log_weight, new.log_weight)
    is_taken = chance < machine.xp.exp(new.log_weight - machine.choose(is_whole, old.log_weight, log_weight))
    # The ends alone miss a turn when the path has come full circle, so each half is also tried with one more leaf.
    spans = (
        (old.first, total, new.last),
        (old.first, old.total + new.first, new.first),
        (old.last, old.last + new.total, new.last),
    )
    goes_on = True
    for first, between, last in spans:
        goes_on &= (first @ between > 0) & (last @ between > 0)
    return _Tree(old.first, new.last, total, machine.choose(is_taken, new.choice, old.choice), log_weight), goes_on
