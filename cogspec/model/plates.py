"""Plates with their nesting resolved."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from cogspec.errors import InputError, Mistakes, Position, blame, suggest
from cogspec.spec.labels import canonical_label
from cogspec.spec.loader import Spec
from cogspec.spec.parser import is_name

MOST_PLATES = 50


@dataclass(frozen=True)
class Plate:
    name: str
    position: Position | None
    base: str
    """The plate whose levels it has: itself, unless it is `same_as` another."""
    ancestors: tuple[str, ...]
    """Every plate that it is nested in, outermost first."""
    column: str | None
    """None for a `rows` plate."""
    labels: tuple[str, ...] | None = None
    size: int | None = None

    @property
    def is_rows(self) -> bool:
        return self.column is None

    @property
    def is_declared(self) -> bool:
        return self.labels is not None or self.size is not None

    @property
    def declared_count(self) -> int:
        """The number of labels under each parent, or 0 if the data decide."""
        return self.size or len(self.labels or ())

    def declares(self, label: str) -> bool:
        if self.size is not None:
            return (
                label.isascii() and label.isdigit() and label[0] != "0" and len(label) < 12 and int(label) <= self.size
            )
        return label in self._label_set

    @cached_property
    def _label_set(self) -> frozenset[str]:
        return frozenset(self.labels or ())


class Plates(dict[str, Plate]):
    """All plates of a model. Every plate comes after those that it is defined by."""

    def closure(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(member for name in names for member in (*self[name].ancestors, name))

    def innermost(self, names: Collection[str]) -> tuple[str, ...]:
        """The names that are not ancestors of the others: together they identify a cell."""
        implied = {ancestor for name in names for ancestor in self[name].ancestors}
        ordered = names if isinstance(names, tuple | list) else [name for name in self if name in names]
        return tuple(name for name in ordered if name not in implied)

    def has_rows(self, names: Iterable[str]) -> bool:
        """Whether any of them is the rows of a file, or is defined by such a plate."""
        return any(self[self[name].base].is_rows for name in self.closure(names))

    def named(self, name: str, position: Position | None = None) -> Plate:
        if name not in self:
            raise _absent(name, self, position)
        return self[name]

    def may_have(self, name: str, label: str, data_labels: Mapping[str, Collection[str]]) -> bool:
        """Whether the plate has this label; yes, if only data that are not at hand could tell."""
        plate = self[name]
        if plate.is_declared:
            return plate.declares(label)
        return label.isdigit() if self[plate.base].is_rows else label in data_labels.get(plate.base, (label,))


def _absent(name: str, known: Iterable[str], position: Position | None) -> InputError:
    hint = f"write a list in brackets: [{name}]" if "," in name else suggest(name, known) or "add it under plates:"
    return InputError(f"there is no plate {name}", position, hint=hint)


def resolve_plates(spec: Spec) -> Plates:
    if len(spec.document.plates) > MOST_PLATES:
        raise InputError(f"a spec may have at most {MOST_PLATES} plates", spec.places.key("plates"))
    plates, mistakes = Plates(), Mistakes()
    for name in spec.document.plates:
        with mistakes.collect():
            _resolve(spec, name, plates, ())
    mistakes.raise_any()
    return plates


def _resolve(spec: Spec, name: str, plates: Plates, waiting: tuple[str, ...]) -> Plate:
    if name in plates:
        return plates[name]
    if name not in spec.document.plates:
        raise _absent(name, spec.document.plates, None)
    entry, place = spec.document.plates[name], spec.places.key("plates", name)
    if name in waiting:
        raise InputError(f"plates are defined by each other in a loop: {' -> '.join((*waiting, name))}", place)
    if not is_name(name):
        raise InputError(
            f"'{name}' cannot name a plate", place, hint="use letters, digits and _, and column: for a header"
        )
    forms = [key for key in ("labels", "size", "same_as", "rows") if getattr(entry, key)]
    forms += ["within"] * bool(entry.same_as and entry.within) + ["column"] * bool(entry.rows and entry.column)
    if len(forms) > 1:
        raise InputError(f"plate {name} has both {forms[0]} and {forms[1]}; it takes one of them", place)
    column = None if entry.rows else entry.column or name
    with blame(spec.places.value("plates", name, "same_as" if entry.same_as else "within")):
        related = [
            _resolve(spec, other, plates, (*waiting, name)) for other in entry.within or filter(None, [entry.same_as])
        ]
    if entry.same_as:
        twin = related[0]
        plate = Plate(name, place, twin.base, twin.ancestors, column, twin.labels, twin.size)
    else:
        ancestors = tuple(dict.fromkeys(member for parent in related for member in (*parent.ancestors, parent.name)))
        labels = tuple(map(canonical_label, entry.labels)) if entry.labels else None
        if labels and len(set(labels)) < len(labels):
            twice = Counter(labels).most_common(1)[0][0]
            raise InputError(f"plate {name} lists the label {twice} twice", spec.places.value("plates", name, "labels"))
        plate = Plate(name, place, name, ancestors, column, labels, entry.size)
    plates[name] = plate
    return plate
