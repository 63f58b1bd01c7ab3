"""posterior.nc. It is written with h5py, since xarray takes longer to import than most fits, and h5netcdf to write."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from cogspec.analysis.axes import Axis, axes_of, variable_name
from cogspec.analysis.results import Record, Results
from cogspec.data.cells import Layout, Levels
from cogspec.data.dataset import Dataset, Observations
from cogspec.inference.completer import Cells
from cogspec.inference.groups import Group
from cogspec.ir.primitives import Array
from cogspec.model.plates import resolve_plates
from cogspec.model.resolve import build_graph
from cogspec.spec.loader import Spec

_DRAWN = ("posterior", "posterior_thinned", "posterior_predictive", "prior", "prior_predictive")
_UNLABELLED = "This is a netCDF dimension but not a netCDF variable."
"""The format's name for the scale of an axis without coordinates."""


def write_netcdf(results: Results, target: Any) -> None:
    dataset, record = results.dataset, results.record
    with h5py.File(target, "w", track_order=True) as file:
        file.attrs.update(format_version=[record.format_version], inference_library=f"cogspec with {record.backend}")
        writer = _Writer(file, dataset)
        for title, group in results.groups.items():
            leading = [Axis("chain", np.arange(group.chains)), Axis("draw", group.draws)]
            for name, cells in group.nodes.items():
                writer.put_node(title, name, cells, leading)
        fixed = {name: found.values for name, found in dataset.observed.items()} | results.constants
        for name, values in fixed.items():
            title = "observed_data" if dataset.graph.nodes[name].dist else "constant_data"
            writer.put_node(title, name, Cells(np.arange(values.size), values), [])
        leading = [Axis("chain", np.arange(record.chains)), Axis("draw", np.arange(record.draws))]
        for name, values in results.stats.items():
            writer.put("sample_stats", name, values, leading)
        for name, values in ({"position": results.positions} | results.tuning).items():
            axes = [*leading[: values.ndim - 1], Axis(f"{name}.index", np.arange(values.shape[-1]))]
            if values.size:
                writer.put("sampler", name, values, axes)
        for plate, levels in dataset.layout.levels.items():
            writer.put_plate(plate, levels)
        for name, cells in (item for title in _DRAWN[:2] for item in results.groups[title].nodes.items()):
            if cells.positions.size < dataset.domain(name).size:
                writer.put_list(f"{name}.positions", cells.positions)


class _Writer:
    """NetCDF-4 is HDF5 with a dimension scale on every axis."""

    def __init__(self, file: Any, dataset: Dataset) -> None:
        self._dataset, self._group = dataset, cache(partial(file.create_group, track_order=True))
        self._scales: dict[tuple[str, str], Any] = {}
        self._whole_axes: dict[tuple[str, ...], list[Axis]] = {}

    def _create(self, title: str, name: str, values: Array) -> Any:
        kind = {"O": h5py.string_dtype(), "b": np.int8}.get(values.dtype.kind, values.dtype)
        created = self._group(title).create_dataset(name, dtype=kind, data=values.astype(kind, copy=False))
        if values.dtype == bool:
            created.attrs["dtype"] = "bool"  # xarray's convention
        return created

    def put(self, title: str, name: str, values: Array, axes: Sequence[Axis]) -> Any:
        for axis in axes:
            if (title, axis.name) not in self._scales:
                self._scales[title, axis.name] = self._create(title, axis.name, axis.labels)
                self._scales[title, axis.name].make_scale(axis.name)
        created = self._create(title, name, values.reshape(tuple(map(len, axes))))
        for dimension, axis in zip(created.dims, axes, strict=True):
            dimension.attach_scale(self._scales[title, axis.name])
        return created

    def put_node(self, title: str, name: str, cells: Cells, leading: list[Axis]) -> None:
        created = self.put(title, variable_name(name), cells.values.T, [*leading, *self._axes(name, cells.positions)])
        if plate := self._dataset.graph.nodes[name].level_of:
            created.attrs["levels"] = plate

    def _axes(self, name: str, positions: Array) -> list[Axis]:
        domain = self._dataset.domain(name)
        if positions.size < domain.size:
            return axes_of(self._dataset, name, positions)
        if domain.plates not in self._whole_axes:
            self._whole_axes[domain.plates] = axes_of(self._dataset, name, positions)
        return self._whole_axes[domain.plates]

    def put_list(self, name: str, values: Array) -> Any:
        scale = self._group("cells").create_dataset(f"{name}.index", values.shape, ">f4")
        scale.make_scale(f"{_UNLABELLED}{values.size:10}")
        created = self._create("cells", name, values)
        created.dims[0].attach_scale(scale)
        return created

    def put_plate(self, plate: str, levels: Levels) -> None:
        self.put_list(f"{plate}.codes", levels.codes).attrs["has_order"] = [int(levels.has_order)]
        if levels.labels is not None:
            self.put_list(f"{plate}.labels", np.array(levels.labels, dtype=object))
        for parent, own in levels.parents.items():
            self.put_list(f"{plate}.within.{parent}", own)


def read_netcdf(path: Path, spec: Spec, record: Record) -> Results:
    with h5py.File(path, "r") as file:
        dataset, cells = _read_dataset(file, spec, record), file.get("cells", {})
        nodes, groups = dataset.graph.nodes, {}
        for title in _DRAWN:
            stored = {name: file[key] for name in nodes if (key := f"{title}/{variable_name(name)}") in file}
            chains, draws = (
                (file[title]["chain"].size, file[title]["draw"][()]) if stored else (record.chains, np.arange(0))
            )
            found = {}
            for name, values in stored.items():
                values = np.ascontiguousarray(values[()].reshape(chains * draws.size, -1).T)
                is_whole = len(values) == dataset.domain(name).size
                found[name] = Cells(np.arange(len(values)) if is_whole else cells[f"{name}.positions"][()], values)
            groups[title] = Group(found, chains, draws)
        constants = _read_fixed(file, [name for name, node in nodes.items() if node.deterministic])
        stats = {name: file["sample_stats"][name][()] for name in ("lp", "diverging", "n_steps")}
        stats["diverging"] = stats["diverging"].astype(bool)
        sampler = {name: values[()] for name, values in file.get("sampler", {}).items() if not name.endswith(".index")}
    positions = sampler.get("position", np.zeros((record.chains, record.draws, 0)))
    tuning = {name: values for name, values in sampler.items() if "." in name}
    return Results(dataset, record, groups, constants, stats, positions, tuning)


def _read_fixed(file: Mapping[str, Any], names: Sequence[str]) -> dict[str, Array]:
    keys = ((name, f"{title}/{variable_name(name)}") for name in names for title in ("observed_data", "constant_data"))
    return {name: np.ravel(file[key][()]) for name, key in keys if key in file}


def _read_dataset(file: Any, spec: Spec, record: Record) -> Dataset:
    plates, levels = resolve_plates(spec), {}
    for name, plate in plates.items():
        codes, labels = file[f"cells/{name}.codes"], file.get(f"cells/{name}.labels")
        parents = {parent: file[f"cells/{name}.within.{parent}"][()] for parent in plate.ancestors}
        spelled = None if labels is None else tuple(labels.asstr()[()])
        levels[name] = Levels(spelled, codes[()], parents, bool(np.ravel(codes.attrs["has_order"])[0]))
    graph = build_graph(spec, {name: own.labels for name, own in levels.items() if own.labels is not None})
    observed = _read_fixed(file, [name for name, node in graph.nodes.items() if node.is_observed])
    dataset = Dataset(graph, Layout(graph.plates, levels), {n: Observations(v) for n, v in observed.items()}, [])
    if dataset.digest() != record.data_hash:
        raise ValueError("its data are not those that run.json records")
    return dataset
