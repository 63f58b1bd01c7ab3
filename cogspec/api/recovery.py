"""Recovering parameters and models from simulated data."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogspec.analysis.files import replace_file
from cogspec.analysis.recovery.findings import Findings
from cogspec.analysis.recovery.planning import Planner, Request
from cogspec.analysis.recovery.running import run_study
from cogspec.analysis.recovery.store import Folder
from cogspec.analysis.recovery.study import CRITERIA
from cogspec.api.model import Data, Model, as_sources, load
from cogspec.api.prediction import Place, generator_seed
from cogspec.errors import InputError, listing
from cogspec.render import recovery as words
from cogspec.render.recovery_tables import TABLES, recovery_json, rows_as_csv
from cogspec.spec.loader import Spec

if TYPE_CHECKING:
    import pandas as pd

    from cogspec.render.plots.figure import Figure

MOST_SIMULATIONS = 99_999

type Specs = Model | Place | Sequence[Model | Place] | Mapping[str, Model | Place]
"""A model, a spec's file or gallery name, or several. A mapping names them."""


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    findings: Findings

    @staticmethod
    def open(folder: Place) -> "Recovery":
        """A study that was saved, finished or not. It needs neither the specs nor their data."""
        stored = Folder.open(Path(folder))
        return Recovery(Findings(stored.study, stored.finished()))

    @property
    def calibrated(self) -> bool | None:
        """Whether the ranks pass the test of uniformity. None if it does not apply, as when values were set."""
        return self.findings.calibrated

    @property
    def failed(self) -> int:
        """How many fits failed, and are left out of every figure."""
        return self.findings.failures.total()

    @property
    def passed(self) -> bool:
        """Whether the study is finished, calibration did not fail, and at most a tenth of the fits did."""
        return self.findings.passed

    @property
    def verdict(self) -> str:
        return words.verdict(self.findings)

    def table(self, name: str = "nodes") -> "pd.DataFrame":
        """One of nodes, parameters, estimates, fits and confusion."""
        import pandas as pd

        if name not in TABLES:
            raise InputError(f"there is no table {name}", hint=f"the tables are {listing(TABLES)}")
        return pd.DataFrame(list(TABLES[name](self.findings)))

    def as_json(self) -> dict[str, Any]:
        return recovery_json(self.findings)

    def plots(self) -> dict[str, "Figure"]:
        from cogspec.render.report.recovery import recovery_figures

        return recovery_figures(self.findings)

    def save_report(self, path: Place) -> Path:
        """Writes one HTML file that needs no other, and no network."""
        from cogspec.render.report.page import save_page
        from cogspec.render.report.recovery import recovery_html

        return save_page(Path(path), recovery_html(self.findings))

    def __repr__(self) -> str:
        return words.describe_recovery(self.findings)


def recover(
    specs: Specs,
    data: Data = None,
    *,
    fit: Specs | None = None,
    simulations: int = 200,
    values: Mapping[str, float | str] | None = None,
    fixed: Collection[str] = (),
    criterion: str = "evidence",
    seed: int | None = None,
    out: Place | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    backend: str | None = None,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    target_accept: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Recovery:
    """Simulates from each spec on the design in `data`, and fits them all, or those of `fit`, to every simulation.

    `values` and `fixed` are those of `Model.simulate`. With `out`, each fit is saved in that folder as it finishes,
    and the same call resumes. The fits run on `workers` local processes, or on the Dask cluster at `scheduler`.
    """
    _require_count("simulations", simulations, MOST_SIMULATIONS)
    if workers is not None:
        _require_count("workers", workers, 4096)
        if scheduler is not None:
            raise InputError("the cluster sets the number of its workers", hint="leave out --workers or --scheduler")
    if criterion not in CRITERIA:
        raise InputError(f"the criterion is {' or '.join(CRITERIA)}, not '{criterion}'")
    generators = _named(specs, {})
    request = Request(
        generators,
        None if fit is None else _named(fit, generators),
        as_sources(data),
        int(simulations),
        int(generator_seed(seed, next(iter(generators.values())).document.sampling.seed or 0)),
        values or {},
        [fixed] if isinstance(fixed, str) else fixed,
        criterion,
        {"backend": backend, "chains": chains, "draws": draws, "warmup": warmup, "target_accept": target_accept},
    )
    progress("checking")
    planner = Planner(request)
    folder = None if out is None else Folder.begin(Path(out), planner.study)
    findings = Findings(planner.study, run_study(planner, folder, workers, scheduler, progress))
    for name, table in TABLES.items():
        if folder and (rows := list(table(findings))):
            replace_file(folder.path / f"{name}.csv", rows_as_csv(rows))
    return Recovery(findings)


def _require_count(name: str, count: object, most: int) -> None:
    if not (isinstance(count, Integral) and 1 <= int(count) <= most):
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")


def _named(specs: Specs, taken: Mapping[str, Spec]) -> dict[str, Spec]:
    """By their files' stems, numbered where one name would stand for two specs."""
    if isinstance(specs, Model | str | os.PathLike):
        specs = [specs]
    named: dict[str, Spec] = {}
    for key, given in specs.items() if isinstance(specs, Mapping) else enumerate(specs):
        if not isinstance(given, Model | str | os.PathLike):
            hint = "load a spec's keys with cogspec.load first"
            raise InputError(f"a spec is a model, a file or a gallery name, not {type(given).__name__}", hint=hint)
        spec = (given if isinstance(given, Model) else load(given)).spec
        name = stem = key if isinstance(key, str) else spec.stem
        number = 1
        while name in named or taken.get(name, spec).content != spec.content:
            name = f"{stem} ({(number := number + 1)})"
        named[name] = spec
    if not named:
        raise InputError("a recovery study needs at least one spec")
    return named
