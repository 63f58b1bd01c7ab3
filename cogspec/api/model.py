"""A spec, and what can be done with one."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogspec import gallery
from cogspec.errors import InputError, listing
from cogspec.model.graph import Graph
from cogspec.model.resolve import build_graph
from cogspec.spec.loader import Spec, load_content, load_file, load_text

if TYPE_CHECKING:
    from cogspec.analysis.agreement import Agreement
    from cogspec.analysis.checking import Checked
    from cogspec.api.fit import Fit
    from cogspec.api.prediction import Simulation
    from cogspec.data.dataset import Dataset

type Data = Any
"""A path or glob, a pandas DataFrame or a mapping of columns; or a list of these, one for each source."""


def as_sources(data: Data) -> Sequence[object]:
    return () if data is None else data if isinstance(data, list | tuple) else [data]


def load(spec: str | os.PathLike[str] | Mapping[str, Any]) -> "Model":
    """From a file, a gallery name, or a mapping with a spec's keys."""
    if isinstance(spec, Mapping):
        return Model(load_content(dict(spec), "spec"))
    return Model(load_file(gallery.locate(Path(spec))))


def loads(text: str) -> "Model":
    """From YAML text. Its paths are relative to the current folder."""
    return Model(load_text(text))


@dataclass(frozen=True)
class Model:
    spec: Spec

    @property
    def graph(self) -> Graph:
        return build_graph(self.spec)

    def bind(self, data: Data = None) -> "Dataset":
        from cogspec.data.binding import bind

        return bind(self.spec, as_sources(data))

    def check(self, data: Data = None) -> "Checked":
        """Validates the spec against its data, without a backend."""
        from cogspec.analysis.checking import check_dataset

        return check_dataset(self.bind(data))

    def fit(
        self,
        data: Data = None,
        *,
        backend: str | None = None,
        seed: int | None = None,
        chains: int | None = None,
        draws: int | None = None,
        warmup: int | None = None,
        target_accept: float | None = None,
        device: str | None = None,
        progress: Callable[[str], None] = lambda _: None,
    ) -> "Fit":
        """Samples until the chains converge or the budget ends. See `Fit.converged` before using the result."""
        from cogspec.analysis.fitting import fit_dataset, merged_sampling
        from cogspec.api.fit import Fit

        given = {"seed": seed, "chains": chains, "draws": draws, "warmup": warmup, "target_accept": target_accept}
        sampling = merged_sampling(self.spec.document.sampling, backend=backend, device=device, **given)
        return Fit.of(fit_dataset(self.bind(data), sampling, progress))

    def compare_backends(self, data: Data = None, *, seed: int | None = None, **settings: Any) -> "Agreement":
        """Fits on every installed backend. It takes the settings of `fit`. One that fails is left out."""
        from cogspec.analysis.agreement import fit_and_compare

        # Equal seeds would share random numbers, and the gaps would look smaller than they are.
        first = seed if seed is not None else self.spec.document.sampling.seed or 0
        return fit_and_compare(lambda name, index: self.fit(data, backend=name, seed=first + index, **settings))

    def simulate(
        self,
        data: Data = None,
        *,
        values: Mapping[str, float | str] | None = None,
        fixed: Collection[str] = (),
        seed: int | None = None,
    ) -> "Simulation":
        """New outcomes for the design in `data`, from the prior or from `values` such as `{"alpha[S1]": 0.2}`.

        The observed nodes in `fixed` stay as the design has them.
        """
        import numpy as np

        from cogspec.analysis.simulation import Simulator
        from cogspec.api.prediction import Simulation, generator_seed

        rng = np.random.default_rng([generator_seed(seed, self.spec.document.sampling.seed or 0), 3])
        simulator = Simulator(self.spec, as_sources(data), values, [fixed] if isinstance(fixed, str) else fixed)
        return Simulation(simulator.draw(rng), as_sources(data))

    def native_model(self, backend: str, data: Data = None) -> Any:
        """The compiled model as a `pm.Model`, or as a NumPyro model function that takes no arguments."""
        from cogspec.inference.backend import optional_member
        from cogspec.passes.compiler import compile_model

        program = compile_model(self.bind(data)).program_to_show
        if program.held:
            nodes = listing(dict.fromkeys(site.partition(".")[0] for site in program.held))
            raise InputError(f"{nodes} must be sampled by cogspec's own Metropolis steps, so there is no native model")
        return optional_member(backend, "native_model", "build a model")(program, program.tuning)

    def save_diagram(self, path: str | os.PathLike[str], data: Data = None) -> None:
        """The plate diagram with its equations, as .svg, .png, .pdf or .tex."""
        from cogspec.render.diagram import save_diagram

        graph, partly = self._drawable(data)
        save_diagram(graph, Path(path), partly)

    def equations(self) -> str:
        """The model's equations as LaTeX."""
        from cogspec.render.diagram import equations_latex

        return equations_latex(self.graph)

    def _drawable(self, data: Data) -> tuple[Graph, list[str]]:
        """Data only refine the shading, so the spec's own are used if they can be read."""
        try:
            dataset = self.bind(data)
        except InputError:
            if as_sources(data):
                raise
            return self.graph, []
        return dataset.graph, dataset.partly_observed()

    def _repr_svg_(self) -> str:
        from cogspec.render.diagram import diagram_svg

        return diagram_svg(*self._drawable(None))

    def __repr__(self) -> str:
        return f"<cogspec model: {self.spec.title}>"
