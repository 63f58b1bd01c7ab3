"""Data drawn from a model, together with the true values behind them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.simulation_censoring import censor
from cogspec.analysis.simulation_design import bind_design
from cogspec.analysis.simulation_settings import Setting, settings_as_cells, unlikely_settings
from cogspec.analysis.simulation_tables import Columns, Writer
from cogspec.data.binding import bind
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError
from cogspec.inference.completer import Cells
from cogspec.inference.completion import prior_completer
from cogspec.ir.core import variable
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import ANYTHING
from cogspec.model.graph import Graph, Node
from cogspec.passes.prune import gather_evidence
from cogspec.spec.loader import Spec

_BATCHES = (1, 10, 100, 1000)
_MOST_NUMBERS = 20_000_000


@dataclass(frozen=True, eq=False)
class Simulated:
    design: Dataset
    truth: dict[str, Array]
    """Every stochastic and deterministic node, over the design's cells. A level is its index."""
    tables: list[Columns]
    """One for each of the spec's sources, as `Model.fit` takes them."""
    dataset: Dataset
    """The tables as the spec reads them, ready to fit."""
    notes: list[str]


class Simulator:
    """Reads the design once, so that many sets of data cost only their drawing."""

    def __init__(
        self,
        spec: Spec,
        replacements: Sequence[object] = (),
        settings: Mapping[str, Setting] | None = None,
        fixed: Collection[str] = (),
    ) -> None:
        self._design = bind_design(spec, replacements, fixed)
        self._writer, dataset = Writer(self._design), self._design.dataset
        # The true values are never censored: that happens when they are recorded.
        nodes = {name: replace(node, censoring=None) for name, node in dataset.graph.nodes.items()}
        evidence = gather_evidence(replace(dataset, graph=Graph(spec, dataset.graph.plates, nodes, {})))
        # A value that is set may lie outside its prior, so no check may be skipped for the prior's range.
        unbounded = {name: variable(name, op.shape, ANYTHING) for name, op in evidence.placeholders.items()}
        self._evidence = replace(evidence, placeholders=unbounded)
        self._settings = settings_as_cells(dataset, settings or {})
        self._given = self._settings | {name: dataset.observed[name].values for name in fixed if nodes[name].dist}
        self._completer = prior_completer(self._evidence, {n: ~np.isnan(own) for n, own in self._given.items()})
        self._lost_with = {node.name: own for node in self._design.regenerated if (own := self._censored_with(node))}
        self._written = {node.name: self._cells_to_write(node) for node in self._design.regenerated}
        self._wanted = {name: np.arange(dataset.domain(name).size) for name in nodes if not nodes[name].is_input}

    def _censored_with(self, node: Node) -> str | None:
        """The censored node whose gaps are this one's too, as a time's are a response's when trials time out."""
        observed = self._design.dataset.observed
        gaps = np.isnan(observed[node.name].values)
        others = (other for other in self._design.regenerated if other.censoring and other.plates == node.plates)
        alike = (other.name for other in others if np.array_equal(np.isnan(observed[other.name].values), gaps))
        return next(alike, None) if gaps.any() and not node.censoring else None

    def _cells_to_write(self, node: Node) -> Array:
        """The design's gaps stay, unless it has no outcomes at all or its gaps stand for censoring."""
        found = self._design.dataset.observed[node.name]
        is_present = ~np.isnan(found.values)
        is_censored = node.censoring or node.name in self._lost_with
        return is_present if is_present.any() and not is_censored else found.rows >= 0

    def draw(self, rng: np.random.Generator) -> Simulated:
        design = self._design.dataset
        truth, notes = self._valid_draw(rng)
        recorded = {name: np.where(cells, truth[name], np.nan) for name, cells in self._written.items()}
        for name, cells in self._written.items():
            if gaps := int(((design.observed[name].rows >= 0) & ~cells).sum()):
                notes.append(f"{name} stays missing in the {gaps:,} cells where the design has it missing")
        for node in filter(lambda node: node.censoring, self._design.regenerated):
            recorded |= censor(self._evidence, node, truth, recorded[node.name])
        for name, censored in self._lost_with.items():
            recorded[name] = np.where(np.isnan(recorded[censored]), np.nan, recorded[name])
        tables = self._writer.tables(recorded)
        notes = [*design.notes, *unlikely_settings(self._evidence, self._settings, truth), *notes]
        dataset = self._read_back(tables, recorded, notes)
        return Simulated(design, truth, tables, dataset, notes)

    def _valid_draw(self, rng: np.random.Generator) -> tuple[dict[str, Array], list[str]]:
        """Invalid arguments have zero density, so the prior is what remains when such draws are rejected."""
        size, rejected = sum(cells.size for cells in self._wanted.values()), 0
        for count in (min(count, max(1, _MOST_NUMBERS // size)) for count in _BATCHES):
            given = {}
            for name, values in self._given.items():
                cells = np.flatnonzero(~np.isnan(values))
                given[name] = Cells(cells, np.broadcast_to(values[cells, None], (cells.size, count)))
            drawn = self._completer.complete(given, count, self._wanted, rng)
            faults = {name: ~np.isfinite(drawn[name].values) & own[:, None] for name, own in self._written.items()}
            is_valid = ~np.any([fault.any(axis=0) for fault in faults.values()], axis=0)
            if is_valid.any():
                rejected += (first := int(np.argmax(is_valid)))
                note = f"rejected {rejected:,} draws of the prior for invalid arguments or infinite values"
                return {name: cells.values[:, first] for name, cells in drawn.items()}, [note] * bool(rejected)
            rejected += count
        name, fault = max(faults.items(), key=lambda item: item[1].any(axis=0).sum())
        cell = self._design.dataset.describe_cell(name, int(np.argmax(fault.sum(axis=1))))
        raise InputError(
            f"{cell} could not be drawn: in each of {rejected:,} tries an argument was invalid or an input missing",
            self._design.dataset.graph.nodes[name].position,
            hint="check its inputs and any values that you set; a very vague prior needs its nodes set",
        )

    def _read_back(self, tables: list[Columns], recorded: Mapping[str, Array], notes: list[str]) -> Dataset:
        """Nothing is handed over that `run` would read as other values."""
        design = self._design.dataset
        dataset = bind(design.graph.spec, tables)
        for name, levels in design.layout.levels.items():
            if len(again := dataset.layout.levels[name]) != len(levels):
                notes.append(f"the spec reads {len(again):,} of the {len(levels):,} levels of {name} from these data")
                return dataset
        for name, values in recorded.items():
            found = dataset.observed[name].values
            if plate := design.graph.nodes[name].level_of:
                values, found = (_in_label_order(d, plate, v) for d, v in ((design, values), (dataset, found)))
            if (wrong := ~np.isnan(found + values) & ~np.isclose(found, values, rtol=1e-6, atol=1e-9)).any():
                raise InputError(
                    f"its observed cannot be inverted into columns: {design.element(name, int(np.argmax(wrong)))} was "
                    f"drawn as {values[wrong][0]:g} and would be read back as {found[wrong][0]:g}",
                    design.graph.nodes[name].position,
                    node=name,
                )
            if lost := int((np.isnan(found) & ~np.isnan(values)).sum()):
                notes.append(f"the spec reads {lost:,} of the simulated cells of {name} as missing")
        return dataset


def _in_label_order(dataset: Dataset, plate: str, values: Array) -> Array:
    """Text labels are numbered as they first appear, which simulating can change."""
    levels = dataset.layout.levels[plate]
    ranks = np.argsort(np.argsort(levels.labels))[levels.codes] if levels.labels else levels.codes
    return np.append(ranks, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
