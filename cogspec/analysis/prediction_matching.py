"""Which levels and cells of new data are the fit's, and which of the model's terms new levels would alter."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cogspec.data.cells import Layout
from cogspec.errors import InputError, listing
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Graph, Node


class Matching:
    """By labels. A level of a `rows` plate has no identity outside its file, so it is always new."""

    def __init__(self, new: Layout, old: Layout) -> None:
        self._new, self._old = new, old
        self.levels: dict[str, Array] = {}
        """For each new level, the fit's, or -1."""
        for name, own in new.levels.items():
            if new.plates.has_rows([name]):
                self.levels[name] = np.full(len(own), -1)
                continue
            codes = own.codes
            if own.labels is not None:
                codes = np.array(list(map(old.levels[name].code_of, own.labels)))[codes]
            parents, is_known = self._as_old(own.parents)
            self.levels[name] = np.where(is_known, old.level_with_code(name, codes, parents), -1)

    def _as_old(self, coordinates: Mapping[str, Array]) -> tuple[dict[str, Array], Array]:
        old = {plate: self.levels[plate][levels] for plate, levels in coordinates.items()}
        is_known = np.asarray(np.all([levels >= 0 for levels in old.values()], axis=0))
        return {plate: np.maximum(levels, 0) for plate, levels in old.items()}, is_known

    def cells(self, node: Node) -> Array:
        """For each of the node's new cells, its position in the fit, or -1."""
        domain = self._new.domain(node.plates)
        coordinates, is_known = self._as_old(domain.coordinates)
        return np.broadcast_to(np.where(is_known, self._old.domain(node.plates).position(coordinates), -1), domain.size)

    def translated(self, node: Node, values: Array) -> Array:
        """The fit's values, with levels numbered as in the new data."""
        if node.level_of is None:
            return values
        old = self.levels[node.level_of]
        new = np.full(len(self._old.levels[node.level_of]) + 1, np.nan)
        new[old[old >= 0]] = np.flatnonzero(old >= 0)
        return new[np.nan_to_num(values, nan=-1).astype(int)]

    def alters(self, over: str, by: Sequence[str]) -> bool:
        """Whether a group that the fit had has other members now."""
        is_old_group = self._as_old({plate: self._new.levels[over].parents[plate] for plate in by})[1]
        return bool((is_old_group & (self.levels[over] < 0)).any())

    def notes(self) -> list[str]:
        notes = []
        for name, old in self.levels.items():
            if self._new.plates[name].base == name and not self._new.plates.has_rows([name]) and (old < 0).any():
                labels = map(self._new.domain([name]).label, np.flatnonzero(old < 0).tolist())
                notes.append(f"new levels of {name}: {listing(labels)}")
        return notes


def summaries_to_keep(graph: Graph, matching: Matching, targets: Collection[str], held: Collection[str]) -> list[str]:
    """The deterministic nodes that reduce a plate which has changed, and so must keep the fit's values.

    Parameters were fitted to the old value, so any other term that would change with the plate is refused.
    """
    kept, seen, pending = [], set(targets), list(targets)
    while pending:
        node = graph.nodes[pending.pop()]
        if (plate := _altered_plate(graph, matching, node)) is None:
            pending += [name for name in node.parents if name not in seen and name not in held]
            seen.update(node.parents)
        elif node.deterministic and (matching.cells(node) >= 0).all():
            kept.append(node.name)
        else:
            raise InputError(
                f"it works along {plate}, which the new data change, so it would not mean what it did in the fit",
                node.position,
                node=node.name,
                hint="a summary in a node of its own keeps the fit's value; or add the new rows to the fit's data, "
                "with their outcomes blank",
            )
    return kept


def _altered_plate(graph: Graph, matching: Matching, node: Node) -> str | None:
    for term in terms.walk(*node.terms):
        # A running sum over new rows starts afresh, as `previous` does.
        if isinstance(term, terms.Along) and matching.alters(term.over, term.by):
            if term.function == "cumsum" and graph.plates[term.over].is_rows:
                continue
            return term.over
    spanned = [*(plate for draw in node.draws for plate in draw.over), *node.joint_plates]
    return next((plate for plate in spanned if matching.alters(plate, graph.plates[plate].ancestors)), None)
