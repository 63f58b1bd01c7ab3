"""A fit, and what can be done with one."""

import io
import os
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cogspec.analysis import store
from cogspec.analysis.axes import axes_of, variable_name
from cogspec.analysis.results import Results
from cogspec.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from cogspec.analysis.evidence.loo import Loo
    from cogspec.api.model import Data
    from cogspec.api.prediction import Prediction
    from cogspec.render.plots.figure import Figure
    from cogspec.render.report.fit import FitReport


def open_results(folder: str | os.PathLike[str]) -> "Fit":
    """A saved fit. It needs neither the spec's file nor the data's."""
    return Fit.of(store.read_results(Path(folder)))


class Fit(Results):
    @staticmethod
    def of(results: Results) -> "Fit":
        return Fit(*(getattr(results, field.name) for field in fields(Results)))

    @property
    def verdict(self) -> str:
        return self.record.verdict

    def save(self, folder: str | os.PathLike[str] | None = None) -> Path:
        """Writes a results folder and returns its path, which gets a number if the name is taken."""
        return store.save_results(self, store.destination(Path(folder) if folder else None, self.record.name))

    def summary(self) -> "pd.DataFrame":
        """The rows of summary.csv, indexed by element name."""
        import pandas as pd

        return pd.DataFrame(
            {row.name: row.figures | {"probabilities": row.probabilities} for row in self.rows}
        ).T.infer_objects()

    def draws(self, name: str, *, predict: bool = False) -> "xr.DataArray":
        """Every draw of a node, by chain, draw and plate. `predict` draws an observed node afresh."""
        import xarray as xr

        cells, plate = self.cells(name, predict), self.dataset.graph.nodes[name].level_of
        axes = {"chain": np.arange(self.record.chains), "draw": np.arange(self.record.draws)}
        axes |= {axis.name: axis.labels for axis in axes_of(self.dataset, name, cells.positions)}
        values = cells.values.T.reshape([labels.size for labels in axes.values()])
        if plate:
            levels = self.dataset.layout.levels[plate]
            values = np.array([*map(levels.label, range(len(levels))), None])[np.nan_to_num(values, nan=-1).astype(int)]
        return xr.DataArray(values, axes, tuple(axes), variable_name(name))

    def predict(self, data: "Data", *, seed: int | None = None) -> "Prediction":
        """Predictions for new trials, conditions or subjects, scored where the data have outcomes."""
        from cogspec.analysis.prediction import predict
        from cogspec.api.model import as_sources
        from cogspec.api.prediction import Prediction, generator_seed

        sources = as_sources(data)
        return Prediction(predict(self, sources, generator_seed(seed, self.record.seed)), sources)

    @property
    def hypotheses(self) -> dict[str, dict[str, Any]]:
        """The Bayes factors by name, as run.json has them."""
        return self.record.hypotheses

    def log_marginal_likelihood(self) -> tuple[float, float]:
        """By bridge sampling, with its Monte Carlo error."""
        from cogspec.analysis.evidence.estimate import Unknown
        from cogspec.analysis.evidence.marginal import marginal_likelihood

        try:
            found, _ = marginal_likelihood(self)
        except Unknown as failure:
            raise InputError(f"there is no marginal likelihood: {failure}") from None
        return found.log, found.error

    def log_likelihood(self, name: str) -> "xr.DataArray":
        """Of each observation of a node at each draw, computed now. Missing cells are left out."""
        import xarray as xr

        from cogspec.analysis.evidence.pointwise import log_likelihood

        cells, values = log_likelihood(self, name)
        labels = [self.dataset.domain(name).label(cell) for cell in cells.tolist()]
        axes = {"chain": range(self.record.chains), "draw": range(self.record.draws), "observation": labels}
        return xr.DataArray(np.moveaxis(values, 0, -1), axes, tuple(axes), variable_name(name))

    def loo(self) -> "Loo":
        """Leave-one-out cross-validation. It never holds the likelihood of all observations at once."""
        from cogspec.analysis.evidence.loo import leave_one_out

        return leave_one_out(self)

    def sensitivity(self) -> "pd.DataFrame":
        """How far each parameter moves when the prior, or the likelihood, is raised to a power."""
        import pandas as pd

        from cogspec.analysis.evidence.sensitivity import power_scaling

        rows = {each.name: (each.prior, each.likelihood, each.diagnosis) for each in power_scaling(self)}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["prior", "likelihood", "diagnosis"])

    def to_arviz(self) -> "xr.DataTree":
        """What `arviz.from_netcdf` would read from posterior.nc."""
        import xarray as xr

        from cogspec.analysis.netcdf import write_netcdf

        file = io.BytesIO()
        write_netcdf(self, file)
        with xr.open_datatree(io.BytesIO(file.getvalue()), engine="h5netcdf") as tree:
            return tree.load()

    @cached_property
    def _report(self) -> "FitReport":
        from cogspec.render.report.fit import FitReport

        return FitReport(self)

    def plots(self) -> dict[str, "Figure"]:
        """The report's plots by name. Each displays itself in Jupyter, and `svg()` gives its text."""
        return {figure.name: figure for figures in self._report.figures.values() for figure in figures}

    def save_plots(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes the diagram and every plot as SVG."""
        from cogspec.render.report.page import save_pictures

        return save_pictures(self._report.pictures(), Path(folder))

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        """Writes one HTML file that needs no other, and no network."""
        from cogspec.render.report.page import save_page

        return save_page(Path(path), self._report.html())

    def _repr_html_(self) -> str:
        from cogspec.render.report.fit import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        from cogspec.render.text import describe_fit

        return describe_fit(self)
