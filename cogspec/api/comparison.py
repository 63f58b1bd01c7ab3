"""Comparing models of the same data."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogspec.analysis import store
from cogspec.analysis.evidence.comparison import Entry, compare_models
from cogspec.analysis.evidence.observations import Observed, match
from cogspec.analysis.evidence.source import is_readable
from cogspec.api.fit import Fit, open_results
from cogspec.api.model import Data, Model, load
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError
from cogspec.passes.prune import gather_evidence

if TYPE_CHECKING:
    import pandas as pd

    from cogspec.render.plots.figure import Figure

type Candidate = Model | Fit | str | os.PathLike[str]
"""A model, a fit, a spec's file or gallery name, or a results folder."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    models: dict[str, Entry]

    @property
    def is_complete(self) -> bool:
        """Whether every model has a marginal likelihood."""
        return all(entry.log_ml is not None for entry in self.models.values())

    def log_bayes_factor(self, first: str, second: str) -> tuple[float, float]:
        """Of the first model over the second, with its Monte Carlo error."""
        for name in (first, second):
            if name not in self.models or self.models[name].log_ml is None:
                raise InputError(f"there is no marginal likelihood for {name}")
        a, b = self.models[first], self.models[second]
        return (a.log_ml or 0.0) - (b.log_ml or 0.0), math.hypot(a.error or 0.0, b.error or 0.0)

    def as_json(self) -> dict[str, Any]:
        return {"models": {name: entry.as_json() for name, entry in self.models.items()}}

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame.from_dict(self.as_json()["models"], orient="index")

    def plots(self) -> dict[str, "Figure"]:
        """The figures that set the models side by side."""
        from cogspec.render.report.comparison import comparison_figures

        return comparison_figures(self.models)

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        """Writes one HTML file that needs no other, and no network."""
        from cogspec.render.report.comparison import comparison_html
        from cogspec.render.report.page import save_page

        return save_page(Path(path), comparison_html(self.models))

    def __repr__(self) -> str:
        from cogspec.render.comparison import describe_comparison

        return describe_comparison(self.models)


def compare(
    models: Sequence[Candidate] | Mapping[str, Candidate],
    data: Data = None,
    *,
    results: str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> Comparison:
    """Marginal likelihoods and LOO. A mapping names the models, and `settings` are those of `Model.fit`.

    With `results`, finished fits in that folder are reused, and new ones are saved there.
    """
    given = list(models.values() if isinstance(models, Mapping) else [] if isinstance(models, str) else models)
    if len(given) < 2:
        raise InputError("a comparison needs at least two models")
    opened = [each if isinstance(each, Model | Fit) else _open(each) for each in given]
    names = list(models) if isinstance(models, Mapping) else _names(opened, given)
    datasets = [each.dataset if isinstance(each, Fit) else each.bind(data) for each in opened]
    observed = [Observed.of(name, gather_evidence(own)) for name, own in zip(names, datasets, strict=True)]
    for other in observed[1:]:
        match(observed[0], other)
    if not observed[0].cells:
        raise InputError("these models have no observations to compare them on")
    fits = {}
    for name, each, dataset in zip(names, opened, datasets, strict=True):
        if isinstance(each, Fit):
            fits[name] = each
        elif results and (saved := _finished(Path(results), dataset, settings)):
            progress(f"reusing {saved[0]}")
            fits[name] = saved[1]
        else:
            folder = store.destination(Path(results, each.spec.stem), each.spec.stem) if results else None
            fits[name] = each.fit(data, progress=_prefixed(name, progress), **settings)
            if folder:
                progress(f"saved {fits[name].save(folder)}")
            if not fits[name].record.finished:
                raise KeyboardInterrupt
    return Comparison(compare_models(fits, observed, progress))


def _prefixed(name: str, progress: Callable[[str], None]) -> Callable[[str], None]:
    return lambda message: progress(f"{name}, {message}")


def _open(path: str | os.PathLike[str]) -> Model | Fit:
    return open_results(path) if Path(path, store.RECORD).is_file() else load(path)


def _names(opened: Sequence[Model | Fit], given: Sequence[Candidate]) -> list[str]:
    """File stems. Where they clash, the paths as given; where those do too, numbers."""
    stems = [each.record.name if isinstance(each, Fit) else each.spec.stem for each in opened]
    names = [
        str(own) if stems.count(stem) > 1 and not isinstance(own, Model | Fit) else stem
        for stem, own in zip(stems, given, strict=True)
    ]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, start=1)]


def _finished(parent: Path, dataset: Dataset, settings: Mapping[str, Any]) -> tuple[Path, Fit] | None:
    """A converged fit of this spec to these data, made by this release with any settings that were asked for."""
    spec = dataset.graph.spec
    wanted = {key: value for key, value in settings.items() if value is not None}
    wanted |= {"spec": json.loads(json.dumps(spec.content)), "data_hash": dataset.digest(), "converged": True}
    for folder in sorted(parent.iterdir()) if parent.is_dir() else ():
        with suppress(InputError):
            record = store.read_record(folder)
            is_same = all(getattr(record, key, None) == value for key, value in wanted.items())
            if is_same and record.versions["cogspec"] == version("cogspec"):
                fit = open_results(folder)
                if is_readable(fit, fit.compiled):
                    return folder, fit
    return None
