"""Turns what an expression reads of the data into inputs."""

from dataclasses import replace

import numpy as np

from cogspec.bugs.frames import look_up
from cogspec.bugs.indexing import Indexer, runs_over
from cogspec.bugs.scopes import Scope
from cogspec.bugs.text import Text
from cogspec.bugs.tree import Counter, Loop, Number, Read, counter_in, spelling, walk
from cogspec.bugs.variables import axis_counter


def stem_of(read: Read) -> str:
    """A name for the values that the read gives: `x_2` for `x[i, 2]`, and `x_lag2` for `x[t - 2]`."""
    words = [spelling(read.name)]
    for index in (index for part in walk(read) if isinstance(part, Read) for index in part.indices):
        if isinstance(index, Number):
            words.append(f"{index.value:.0f}")
        elif offset := counter_in(index)[1]:
            words.append(f"{'lag' if offset < 0 else 'lead'}{abs(offset):.0f}")
    return "_".join(words)


def data_input(indexer: Indexer, read: Read) -> Text:
    scope, draft = indexer.scope, indexer.scope.draft
    if not all(map(scope.is_data, read.indices)):
        return _chosen_by_nodes(indexer, read)
    varying = tuple(index for index in read.indices if not isinstance(index, Number))
    own = [scope.plate_of.get(counter_in(index)[0] or "") for index in varying]
    axes = [plate for plate in dict.fromkeys(own) if plate]
    if len(axes) < len(varying) or not all(
        runs_over(scope, index, plate) and scope.values(index).min() >= plate.labels[0]
        for index, plate in zip(varying, axes, strict=True)
    ):
        return scope.computed_input(read, stem_of(read))
    # One column serves a plate and its twins, and the current level as well as earlier ones.
    outer = [plate for axis in axes for plate in axis.ancestors]
    for place, plate in enumerate(axes):
        axes[place] = plate if plate in outer else draft.plates.apart(plate, [*outer, *axes[:place]])
    table, array = draft.tables.on(draft.plates.in_order(axes)), draft.known[read.name]
    cells, labels = np.zeros((len(table.rows), array.ndim)), (table.rows[:, table.plates.index(p)] for p in axes)
    for axis, index in enumerate(read.indices):
        cells[:, axis] = index.value if isinstance(index, Number) else next(labels)
    fixed = tuple(index for index in read.indices if isinstance(index, Number) and array.size > 1)
    name = draft.tables.input(table, stem_of(Read(read.name, fixed)), look_up(array, cells), owner=read.name)
    return indexer.picked(Text(name), axes, varying)


def _chosen_by_nodes(indexer: Indexer, read: Read) -> Text:
    """A node chooses among all the values along an axis, so they need a plate."""
    inside: Scope = indexer.scope
    rest, axes, choices = read, [], []
    for axis, index in enumerate(read.indices):
        if not inside.is_data(index):
            loop = Loop(f"#{len(inside.frame.counters)}.", Number(1), Number(inside.draft.known[read.name].shape[axis]))
            axes.append(inside.plate_for(loop, inside.plates_in(rest), axis_counter(read.name, axis)))
            choices.append(index)
            inside = inside.entered(loop, axes[-1])
            rest = replace(rest, indices=(*rest.indices[:axis], Counter(loop.counter), *rest.indices[axis + 1 :]))
    values = data_input(replace(indexer, scope=inside), rest)
    return indexer.picked(values, axes, choices, has_other_axes=len(inside.plates_in(rest)) > len(axes))
