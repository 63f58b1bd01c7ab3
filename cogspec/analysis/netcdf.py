"""posterior.nc. It is written without xarray, whose import takes longer than most fits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np

from cogspec.analysis.axes import Axis, axes_of, variable_name
from cogspec.analysis.results import Record, Results
from cogspec.data.cells import Layout, Levels
from cogspec.data.dataset import Dataset, Observations
from cogspec.inference.completion import Cells
from cogspec.inference.groups import Group
from cogspec.ir.primitives import Array
from cogspec.model.plates import resolve_plates
from cogspec.model.resolve import build_graph
from cogspec.spec.loader import Spec

_DRAWN = ("posterior", "posterior_thinned", "posterior_predictive", "prior", "prior_predictive")


def write_netcdf(results: Results, target: Any) -> None:
    dataset, record = results.dataset, results.record
    with h5netcdf.File(target, "w") as file:
        file.attrs.update(format_version=record.format_version, inference_library=f"cogspec with {record.backend}")
        for title, group in results.groups.items():
            leading = [Axis("chain", np.arange(group.chains)), Axis("draw", group.draws)]
            for name, cells in group.nodes.items():
                _put_node(_group(file, title), dataset, name, cells, leading)
        fixed = {name: found.values for name, found in dataset.observed.items()} | results.constants
        for name, values in fixed.items():
            title = "observed_data" if dataset.graph.nodes[name].dist else "constant_data"
            _put_node(_group(file, title), dataset, name, Cells(np.arange(values.size), values), [])
        leading = [Axis("chain", np.arange(record.chains)), Axis("draw", np.arange(record.draws))]
        for name, values in results.stats.items():
            _put(_group(file, "sample_stats"), name, values, leading)
        for name, values in ({"position": results.positions} | results.tuning).items():
            axes = [*leading[: values.ndim - 1], Axis(f"{name}.index", np.arange(values.shape[-1]))]
            if values.size:
                _put(_group(file, "sampler"), name, values, axes)
        for plate, levels in dataset.layout.levels.items():
            _put_plate(file, plate, levels)
        for name, cells in (item for title in _DRAWN[:2] for item in results.groups[title].nodes.items()):
            if cells.positions.size < dataset.domain(name).size:
                _put_list(_group(file, "cells"), f"{name}.positions", cells.positions)


def _group(file: Any, title: str) -> Any:
    return file.groups[title] if title in file.groups else file.create_group(title)


def _put(group: Any, name: str, values: Array, axes: Sequence[Axis]) -> Any:
    for axis in axes:
        if axis.name not in group.dimensions:
            group.dimensions[axis.name] = len(axis)
            _create(group, axis.name, (axis.name,), axis.labels)
    return _create(group, name, tuple(axis.name for axis in axes), values.reshape(tuple(map(len, axes))))


def _create(group: Any, name: str, dimensions: tuple[str, ...], values: Array) -> Any:
    kind = {"O": h5py.string_dtype(), "b": np.int8}.get(values.dtype.kind, values.dtype)
    created = group.create_variable(name, dimensions, kind, data=values.astype(kind, copy=False))
    if values.dtype == bool:
        created.attrs["dtype"] = "bool"  # xarray's convention
    return created


def _put_node(group: Any, dataset: Dataset, name: str, cells: Cells, leading: list[Axis]) -> None:
    created = _put(group, variable_name(name), cells.values.T, [*leading, *axes_of(dataset, name, cells.positions)])
    if plate := dataset.graph.nodes[name].level_of:
        created.attrs["levels"] = plate


def _put_list(group: Any, name: str, values: Array) -> None:
    group.dimensions[f"{name}.index"] = values.size
    _create(group, name, (f"{name}.index",), values)


def _put_plate(file: Any, plate: str, levels: Levels) -> None:
    group = _group(file, "cells")
    _put_list(group, f"{plate}.codes", levels.codes)
    group[f"{plate}.codes"].attrs["has_order"] = int(levels.has_order)
    if levels.labels is not None:
        _put_list(group, f"{plate}.labels", np.array(levels.labels, dtype=object))
    for parent, own in levels.parents.items():
        _put_list(group, f"{plate}.within.{parent}", own)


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
