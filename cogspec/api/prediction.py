"""What `Fit.predict` and `Model.simulate` return."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cogspec.analysis.files import replace_file
from cogspec.analysis.prediction import Predictions
from cogspec.analysis.prediction_table import prediction_columns, shown_values
from cogspec.analysis.simulation import Simulated
from cogspec.errors import InputError, suggest
from cogspec.render.csv_text import columns_as_csv
from cogspec.render.prediction_text import describe_prediction

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

type Place = str | os.PathLike[str]


def generator_seed(seed: int | None, otherwise: int) -> int:
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    return otherwise if seed is None else seed


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    predictions: Predictions
    given: Sequence[object]
    """The new data, as they were passed."""

    @property
    def notes(self) -> list[str]:
        return self.predictions.notes

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        return prediction_columns(self.predictions)

    @property
    def log_score(self) -> float | None:
        """The sum of the rows' log predictive densities, or None if the data have no outcomes."""
        scores = np.concatenate([found.log_scores for found in self.predictions.outcomes.values()])
        return None if np.isnan(scores).all() else float(np.nansum(scores))

    def table(self) -> "pd.DataFrame":
        """One row for each predicted cell."""
        import pandas as pd

        return pd.DataFrame(self.columns)

    def draws(self, name: str) -> "xr.DataArray":
        """An outcome's predictive draws, by draw and cell. The cells are in the order of the table."""
        import xarray as xr

        dataset, outcomes = self.predictions.dataset, self.predictions.outcomes
        if name not in outcomes:
            raise InputError(f"{name} is not one of the predicted outcomes", hint=suggest(name, outcomes))
        cells = outcomes[name].cells
        labels = list(map(dataset.domain(name).label, cells.positions.tolist()))
        return xr.DataArray(shown_values(dataset, name, cells.values.T), {"cell": labels}, ("draw", "cell"), name)

    def save(self, path: Place) -> Path:
        """Writes the table as CSV. It replaces only an earlier table of predictions."""
        path = Path(path)
        _refuse_input(path, _files_in(self.given))
        if path.is_file() and path.stat().st_size and not _starts_with(path, b"node,"):
            raise InputError(f"{path} exists and is not a table of predictions", hint="name another file")
        return replace_file(path, columns_as_csv(self.columns, digits=10))

    def __repr__(self) -> str:
        return describe_prediction(self.predictions, self.columns)


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    simulated: Simulated
    given: Sequence[object]
    """The design, as it was passed."""

    @property
    def notes(self) -> list[str]:
        return self.simulated.notes

    @property
    def data(self) -> list[dict[str, Any]]:
        """The columns of each source, as `Model.fit` takes them."""
        return self.simulated.tables

    @cached_property
    def truth(self) -> dict[str, float | str]:
        """The true values of the latent and deterministic nodes, named as in a fit's summary."""
        design, found = self.simulated.design, dict[str, float | str]()
        for name, values in self.simulated.truth.items():
            if not design.graph.nodes[name].is_observed:
                shown = shown_values(design, name, values).tolist()
                found |= {design.element(name, position): value for position, value in enumerate(shown)}
        return found

    def table(self, source: int = 0) -> "pd.DataFrame":
        """A source as pandas would read it from the saved file, except that labels stay text."""
        import pandas as pd

        frame = pd.DataFrame(self.data[source])
        placing = {str(plate.column).casefold() for plate in self.simulated.design.graph.plates.values()}
        for header in (header for header in frame if header.casefold() not in placing):
            numbers = pd.to_numeric(frame[header], errors="coerce")
            frame[header] = numbers if numbers.isna().equals(frame[header].isna()) else frame[header]
        return frame

    def save(self, path: Place, truth: Place | None = None) -> list[Path]:
        """Writes CSV and returns the data's files. With several sources they are NAME-1.csv, NAME-2.csv and so on."""
        path, count = Path(path), len(self.data)
        if path.suffix.lower() not in (".csv", ".txt", "") or not path.name:
            raise InputError(f"simulated data are written as CSV, so {path} should end in .csv")
        paths = [path] if count == 1 else [path.with_stem(f"{path.stem}-{n + 1}") for n in range(count)]
        texts = dict(zip(paths, map(columns_as_csv, self.data), strict=True))
        if truth is not None:
            if Path(truth).resolve() in (own.resolve() for own in paths):
                raise InputError(f"{truth} cannot hold both the data and the true values")
            texts[Path(truth)] = columns_as_csv({"parameter": self.truth.keys(), "value": self.truth.values()})
        for target in texts:
            _refuse_input(target, self._inputs())
            self._refuse_joining(target)
        for target, text in texts.items():
            replace_file(target, text)
        return paths

    def _refuse_joining(self, target: Path) -> None:
        spec = self.simulated.design.graph.spec
        for pattern in (source.file for source in spec.document.data if source.file):
            if target.resolve().match(str((spec.data_folder / os.path.expanduser(pattern)).resolve())):
                raise InputError(f"{target} would be read as the spec's own data, {pattern}", hint="name another file")

    def _inputs(self) -> Iterator[Path]:
        spec = self.simulated.design.graph.spec
        yield from map(Path, {place.file for place in (*spec.places.keys.values(), *spec.places.values.values())})
        yield from _files_in([source.file for source in spec.document.data], spec.data_folder)
        yield from _files_in(self.given)

    def __repr__(self) -> str:
        rows = " + ".join(f"{len(next(iter(table.values()))):,}" for table in self.data)
        return f"<cogspec simulation: {rows} rows from {self.simulated.design.graph.spec.title}>"


def _files_in(data: Sequence[object], folder: Path = Path()) -> Iterator[Path]:
    for pattern in (os.path.expanduser(each) for each in data if isinstance(each, str | os.PathLike)):
        yield from (folder / name for name in (pattern, *glob.glob(pattern, root_dir=folder, recursive=True)))


def _refuse_input(path: Path, inputs: Iterator[Path]) -> None:
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is one of the inputs, and is never overwritten", hint="name another file")


def _starts_with(path: Path, prefix: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(prefix)) == prefix
    except OSError:
        return False
