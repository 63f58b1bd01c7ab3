"""Indices, which are positions in BUGS, as levels of plates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cogspec.bugs import text
from cogspec.bugs.plates import Plate, closure, innermost
from cogspec.bugs.scopes import Scope
from cogspec.bugs.text import Text
from cogspec.bugs.tree import Expression, Number, Read, counter_in, split_offset
from cogspec.errors import InputError

_MOST_LEVELS_BY_CASE = 4
_MOST_LAGS = 12
_NEVER_READ = text.number(0)


def along(function: str, operand: Text, plate: Plate, *more: str) -> Text:
    kept = [f"by=[{', '.join(each.name for each in plate.ancestors)}]"] if plate.ancestors and not plate.same_as else []
    return text.function(function, operand.text, f"over={plate.name}", *kept, *more)


def runs_over(scope: Scope, index: Expression, plate: Plate) -> bool:
    """Whether the index is the plate's current level, or one that `previous` can reach."""
    counter, offset = counter_in(index)
    if counter is None or scope.plate_of[counter].base is not plate.base:
        return False
    return offset == 0 or (plate.is_series and offset in range(-_MOST_LAGS, 0))


@dataclass(frozen=True)
class Indexer:
    scope: Scope
    translate: Callable[[Scope, Expression], Text]

    def picked(
        self,
        target: Text,
        axes: Sequence[Plate],
        indices: Sequence[Expression],
        initial: Text = _NEVER_READ,
        has_other_axes: bool = False,
    ) -> Text:
        """`target`, which is on these axes, at the indices. `initial` stands before the first level."""
        listed, written, unresolved = innermost(axes), [], []
        for plate, index in zip(axes, indices, strict=True):
            if runs_over(self.scope, index, plate):
                counter, offset = counter_in(index)
                for _ in range(-int(offset)):
                    target = along("previous", target, plate, f"initial={initial.text}")
                if (own := self.scope.plate_of[str(counter)]) is plate:
                    continue
                found: tuple[Text, bool] | None = Text(own.name), False
            else:
                found = self._level(index, plate)
            if plate not in listed:
                raise InputError("the rows of this array differ in length, so only their own loop can choose one")
            if found is None:
                unresolved.append((plate, index))
                continue
            level, is_label = found
            is_clear = not has_other_axes and sum(is_label or other.base is plate.base for other in listed) == 1
            written.append(level.text if is_clear else f"{plate.name}={level.text}")
        return self._searched(target, written, unresolved)

    def _searched(self, target: Text, written: list[str], unresolved: list[tuple[Plate, Expression]]) -> Text:
        """An index that is any other number picks its level by a sum in which one term counts."""
        taken, sums = closure(self.scope.plate_of.values()), []
        for plate, index in unresolved:
            taken.append(twin := self.scope.draft.plates.apart(plate, taken))
            written = written + [f"{plate.name}={twin.name}"] * (twin is not plate)
            sums.append((twin, text.operation("==", Text(twin.name), self.translate(self.scope, index))))
        target = text.subscripted(target, written)
        for twin, test in sums:
            target = along("sum", text.conditional(test, target, text.number(0)), twin)
        return target

    def _level(self, index: Expression, plate: Plate) -> tuple[Text, bool] | None:
        """The index as a level of the plate, and whether that is spelled with labels."""
        scope, is_few = self.scope, len(plate.labels) <= _MOST_LEVELS_BY_CASE
        if isinstance(index, Number):
            return text.number(index.value), True
        if isinstance(index, Read) and (over := scope.draft.levels_of(index.name)) and over.base is plate.base:
            return self.translate(scope, index), False
        if scope.knows(index) and (scope.is_data(index) or not is_few):
            return scope.computed_input(index, self._name_for(index, plate), plate.base), False
        return (self._by_cases(index, plate.labels.tolist()), True) if is_few else None

    def _name_for(self, index: Expression, plate: Plate) -> str:
        counter, offset = counter_in(index)
        if counter:
            own = self.scope.plate_of[counter].name
            return (
                f"{own}_{'minus' if offset < 0 else 'plus'}_{abs(offset):.0f}" if offset else f"{own}_as_{plate.name}"
            )
        return index.name if isinstance(index, Read) and self.scope.is_data(index) else f"{plate.name}_index"

    def _by_cases(self, index: Expression, labels: list[int]) -> Text:
        part, offset = split_offset(index)
        chosen, value = text.number(labels[-1]), self.translate(self.scope, part or Number(0))
        if [label - offset for label in labels] == [0, 1]:
            return text.conditional(value, chosen, text.number(labels[0]))
        for label in reversed(labels[:-1]):
            test = text.operation("==", value, text.number(label - offset))
            chosen = text.conditional(test, text.number(label), chosen)
        return chosen
