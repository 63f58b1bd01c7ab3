"""Translates an expression: loops become plates, and variables become nodes or inputs."""

import numpy as np

from cogspec.bugs import text
from cogspec.bugs.frames import find_rows
from cogspec.bugs.indexing import Indexer, along, runs_over
from cogspec.bugs.inputs import data_input, stem_of
from cogspec.bugs.plates import Plate
from cogspec.bugs.scopes import Scope
from cogspec.bugs.text import Text
from cogspec.bugs.tree import Call, Counter, Expression, Number, Read, Reduce, call, counter_in, spelling, walk
from cogspec.errors import InputError, blame


def translate(scope: Scope, tree: Expression) -> Text:
    match tree:
        case Number():
            return text.number(tree.value)
        case Counter():
            return Text(scope.plate_of[tree.name].name)
        case Read():
            with blame(tree.position):
                indexer = Indexer(scope, translate)
                return _node(indexer, tree) if tree.name in scope.draft.variables else data_input(indexer, tree)
        case Call(function="where", arguments=(condition, then, otherwise)):
            holds = scope.values(condition) != 0
            taken = [translate(scope.only(at), part) for part, at in ((then, holds), (otherwise, ~holds)) if at.any()]
            return text.conditional(translate(scope, condition), *taken) if len(taken) == 2 else taken[0]
        case Call(function="normalize", arguments=(weight, _, Counter() as counter)):
            return along("normalize", translate(scope, weight), scope.plate_of[counter.name])
        case Call():
            return text.operation(tree.function, *(translate(scope, part) for part in tree.arguments))
    assert isinstance(tree, Reduce)
    if tree.function in ("sum", "prod") and (wider := _wider_axis(scope, tree)):
        return _masked(scope, tree, scope.draft.plates.apart(wider, scope.plates_in(tree)))
    plate = scope.plate_for(tree.loop, scope.plates_in(tree))
    return along(tree.function, translate(scope.entered(tree.loop, plate), tree.body), plate)


def _wider_axis(scope: Scope, tree: Reduce) -> Plate | None:
    """A node's axis of which the loop covers only a part."""
    plates, loop = scope.draft.plates, tree.loop
    reached = scope.frame.entered(loop, scope.draft.known)[0].counters[loop.counter]
    axes = [axis.base for part in walk(tree.body) if isinstance(part, Read) for axis in plates.axes.get(part.name, ())]
    wide = [p for p in plates.relatives(loop.counter) if not p.ancestors and np.isin(reached, p.labels).all()]
    if any(reached.size == scope.frame.size * len(plate.labels) for plate in wide):
        return None
    return next((plate for plate in wide if plate in axes), None)


def _masked(scope: Scope, tree: Reduce, plate: Plate) -> Text:
    """A mask is plainer than a second plate with an index into the first."""
    loop, inside = tree.loop, scope.entered(tree.loop, plate)
    tests = [call(">=", Counter(loop.counter), loop.first)] * bool(scope.values(loop.first).max() > plate.labels[0])
    tests += [call("<=", Counter(loop.counter), loop.last)] * bool(scope.values(loop.last).min() < plate.labels[-1])
    test = translate(inside, call("and", *tests) if len(tests) == 2 else tests[0])
    neutral = text.number(tree.function == "prod")
    return along(tree.function, text.conditional(test, translate(inside, tree.body), neutral), plate)


def _node(indexer: Indexer, read: Read) -> Text:
    """An array that the model defines may have other cells that are plain data, as the start of a series is."""
    scope, draft = indexer.scope, indexer.scope.draft
    variable, axes, node = draft.variables[read.name], draft.plates.axes[read.name], Text(draft.nodes[read.name])
    cells = scope.frame.cells(read.indices, draft.known)
    if is_open := np.isnan(cells).any():
        cells = np.argwhere(~np.isnan(draft.known[read.name])) + 1
    if not (is_outside := find_rows(variable.cells, cells) < 0).any():
        return indexer.picked(node, axes, read.indices, initial=text.number(bool(draft.levels_of(read.name))))
    for index, plate in zip(read.indices, axes, strict=True):
        is_lag = not is_open and counter_in(index)[1] == -1 and runs_over(scope, index, plate)
        if is_lag and np.array_equal(is_outside, scope.values(index) < plate.labels[0]):
            initial = scope.only(is_outside).computed_input(read, f"{spelling(read.name)}_first")
            return indexer.picked(node, axes, read.indices, initial)
    if scope.knows(read):
        return scope.computed_input(read, stem_of(read))
    message = f"this reads cells of {spelling(read.name)} that are only data together with cells that are unknown"
    raise InputError(message, hint="define its fixed cells in the model too, with <-")
