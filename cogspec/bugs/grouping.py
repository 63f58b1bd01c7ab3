"""Turns nested indexing into nesting: with trials `within` subjects, `mu[subject[t]]` is plain `mu`."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from cogspec.bugs.frames import Arrays, distinct_rows, look_up
from cogspec.bugs.plates import Plate, Plates
from cogspec.bugs.tree import Counter, Read, Reduce, walk
from cogspec.bugs.variables import Variable


def nest_groups(variables: Mapping[str, Variable], plates: Plates, known: Arrays) -> None:
    """Only a plate that is used one level at a time is nested. Elsewhere the index stays, as an input with `levels`."""
    groups: dict[Plate, dict[tuple[str, Plate], None]] = defaultdict(dict)
    unfit = {each for plate in plates.all for each in (*plate.ancestors, plate.same_as) if each}
    for name, variable in variables.items():
        plate_of = {
            Counter(counter): plate for counter, plate in zip(variable.counters, plates.axes[name], strict=True)
        }
        unfit.update(plate_of[law.joint] for law in variable.laws if isinstance(law.joint, Counter))
        for part in walk(*variable.expressions):
            if isinstance(part, Reduce):
                unfit.update(plates.relatives(part.loop.counter))
            elif isinstance(part, Read) and part.name in variables:
                for axis, index in zip(plates.axes[part.name], part.indices, strict=True):
                    if not isinstance(index, Counter) or plate_of.get(index) is not axis:
                        unfit.add(axis)
                    match index:
                        case Read(indices=(Counter() as row,)) if row in plate_of and index.name not in variables:
                            groups[plate_of[row]][index.name, axis.base] = None
    for plate, found in groups.items():
        parents = [parent for _, parent in found]
        vectors = [vector for vector, _ in found]
        chosen = {
            vector: parent
            for vector, parent in found
            if parents.count(parent) == vectors.count(vector) == 1
            and not (parent.ancestors or parent.family == plate.family)
            and not any(plate in axes and parent in axes for axes in plates.axes.values())
            and np.isin(look_up(known[vector], plate.rows[:, -1:]), parent.labels).all()
        }
        if chosen and plate not in unfit and not (plate.ancestors or plate.same_as):
            labels = [look_up(known[vector], plate.rows).astype(int) for vector in chosen]
            plate.groups, plate.ancestors = chosen, tuple(chosen.values())
            plate.rows = distinct_rows(np.column_stack([*labels, plate.rows]))
