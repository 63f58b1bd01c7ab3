"""Checks a study before it starts, and simulates the data of each of its jobs."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import groupby, product

import numpy as np

from cogspec.analysis.evidence.observations import Observed, match
from cogspec.analysis.fitting import merged_sampling
from cogspec.analysis.recovery.refit import Job
from cogspec.analysis.recovery.steadiness import steady_plan
from cogspec.analysis.recovery.study import Candidate, FitKey, Outcome, Study
from cogspec.analysis.recovery.truth import shapes_of, tracked_of
from cogspec.analysis.simulation import Simulated, Simulator
from cogspec.analysis.simulation_settings import Setting
from cogspec.data.binding import bind
from cogspec.data.dataset import Dataset
from cogspec.data.design import columns_of, outcomes
from cogspec.errors import InputError, listing
from cogspec.inference.backend import DEFAULT_BACKEND, load_backend
from cogspec.model.resolve import build_graph
from cogspec.passes.prune import gather_evidence
from cogspec.spec.loader import Spec

_PROBES = 10
"""The first simulations, on which a study is checked and its plans are chosen."""


@dataclass(frozen=True)
class Request:
    generators: dict[str, Spec]
    fitted: dict[str, Spec] | None
    """None to fit the generators themselves."""
    data: Sequence[object]
    simulations: int
    seed: int
    values: Mapping[str, Setting]
    fixed: Collection[str]
    criterion: str
    sampling: Mapping[str, object]


class _Generator:
    def __init__(self, request: Request, place: int) -> None:
        self._seed, specs = [request.seed, 0, place], list(request.generators.values())
        values = {key: value for key, value in request.values.items() if _applies(key, specs[place], specs)}
        fixed = [name for name in request.fixed if _applies(name, specs[place], specs)]
        self._simulator = Simulator(specs[place], request.data, values, fixed)
        drawn = [self.draw(number) for number in range(1, _PROBES + 1)]
        self.probes = _successes(drawn)
        self.design = self.probes[0].design
        self.shapes = shapes_of(self.design)
        self.notes = [note for note in self.probes[0].notes if all(note in other.notes for other in self.probes)]
        self.columns = _outcome_columns(self.design, fixed)
        self.no_calibration = _why_no_calibration(self.design, values, fixed)

    def draw(self, number: int) -> Simulated | InputError:
        try:
            return self._simulator.draw(np.random.default_rng([*self._seed, number]))
        except InputError as error:
            return error


def _successes[T](attempts: Sequence[T | InputError]) -> list[T]:
    """One failure may come of extreme data, but if all fail the mistake is in the request."""
    if all(isinstance(attempt, InputError) for attempt in attempts):
        raise next(attempt for attempt in attempts if isinstance(attempt, InputError))
    return [attempt for attempt in attempts if not isinstance(attempt, InputError)]


def _applies(key: str, spec: Spec, specs: Sequence[Spec]) -> bool:
    """To the specs that have the node. If none has, it goes to all, and the first refuses it."""
    name = key.partition("[")[0].strip()
    return name in build_graph(spec).nodes or all(name not in build_graph(other).nodes for other in specs)


def _outcome_columns(dataset: Dataset, fixed: Collection[str] = ()) -> set[str]:
    drawn = (node for node in outcomes(dataset.graph) if node.name not in fixed)
    return {column.casefold() for node in drawn for column in columns_of(dataset.graph, node)}


def _why_no_calibration(design: Dataset, values: Collection[str], fixed: Collection[str]) -> str | None:
    nodes = design.graph.nodes
    if values:
        return f"true values were set ({listing(values)}), and it holds only for values drawn from the prior"
    for name in (name for name in fixed if nodes[name].dist):
        if any(nodes[above].dist and above not in fixed for above in design.graph.ancestors(name)):
            return f"{name} is fixed, so its values did not come from the true parameters"
    return None


class Planner:
    def __init__(self, request: Request) -> None:
        self._request, self._version = request, version("cogspec")
        fitted = request.fitted or request.generators
        self._criterion = request.criterion if len(fitted) > 1 else None
        self._specs = [replace(s, document=s.document.model_copy(update={"hypotheses": {}})) for s in fitted.values()]
        given = {**request.sampling, "seed": request.seed, "device": "cpu"}
        self._samplings = [merged_sampling(spec.document.sampling, **given) for spec in self._specs]
        for sampling in self._samplings:
            load_backend(sampling.backend or DEFAULT_BACKEND)
        self._generators = [_Generator(request, place) for place in range(len(request.generators))]
        places = list(product(range(len(self._generators)), range(len(fitted))))
        bound = {(own, other): self._bound(own, other) for own, other in places}
        if self._criterion:
            for generator in self._generators:
                self._verify_comparable(generator, list(fitted))
        self._plans = [steady_plan(bound[0, other]) for other in range(len(fitted))]
        self.study = Study(
            generators=[
                _candidate(name, spec, own.design)
                for (name, spec), own in zip(request.generators.items(), self._generators, strict=True)
            ],
            fitted=[_candidate(name, spec, bound[0, place][0]) for place, (name, spec) in enumerate(fitted.items())],
            pairs=[[own, other] for own, other in places if request.fitted or own == other],
            tracked=[tracked_of(own.design, own.shapes) for own in self._generators],
            seed=request.seed,
            settings={
                "--set": {key: str(value) for key, value in request.values.items()},
                "--fixed": sorted(request.fixed),
                "--criterion": self._criterion,
                **{
                    f"--{key}": [getattr(sampling, key) for sampling in self._samplings]
                    for key in ("backend", "chains", "draws", "warmup", "target_accept")
                },
            },
            version=self._version,
            simulations=request.simulations,
            no_calibration=[own.no_calibration for own in self._generators],
            notes=list(dict.fromkeys(note for own in self._generators for note in own.notes)),
        )

    def _bound(self, place: int, fitted: int) -> list[Dataset]:
        """The probes as a fitted spec reads them, once it is sure that it reads the simulation and nothing else."""
        generator, spec = self._generators[place], self._specs[fitted]
        source, count = generator.design.graph.spec.stem, len(generator.probes[0].tables)
        if len(spec.document.data) not in (0, count):
            message = f"{source} simulates {count} of the sources of data, and {spec.stem} reads"
            raise InputError(f"{message} {len(spec.document.data)}", hint="give both the same sources")
        attempts: list[Dataset | InputError] = []
        for probe in generator.probes:
            try:
                attempts.append(bind(spec, probe.tables))
            except InputError as error:
                attempts.append(error)
        datasets = _successes(attempts)
        if not generator.columns & _outcome_columns(datasets[0]):
            message = f"{spec.stem} observes none of the columns that {source} simulates"
            raise InputError(f"{message} ({listing(sorted(generator.columns))})")
        return datasets

    def _verify_comparable(self, generator: _Generator, names: Sequence[str]) -> None:
        observed = []
        for name, spec in zip(names, self._specs, strict=True):
            # Data that are impossible under one model are a failed fit, and no mistake.
            with suppress(InputError):
                observed.append(Observed.of(name, gather_evidence(bind(spec, generator.probes[0].tables))))
        for other in observed[1:]:
            match(observed[0], other)

    def jobs(self, keys: Iterable[FitKey]) -> Iterator[Job | Outcome]:
        """An outcome stands for a job whose data could not be simulated."""
        for (place, number), group in groupby(keys, lambda key: (key.generator, key.number)):
            simulated = self._generators[place].draw(number)
            for key in group:
                if isinstance(simulated, InputError):
                    yield Outcome(key, "not simulated", simulated.problems[0].message)
                else:
                    yield self._job(key, simulated)

    def _job(self, key: FitKey, simulated: Simulated) -> Job:
        generator = self._generators[key.generator]
        seed = int(np.random.default_rng([self._request.seed, 1, *key]).integers(2**62))
        is_paired = [key.generator, key.fitted] in self.study.pairs
        return Job(
            key,
            self._specs[key.fitted],
            simulated.tables,
            {name: (shape, simulated.truth[name]) for name, shape in generator.shapes.items() if is_paired},
            self._samplings[key.fitted].model_copy(update={"seed": seed}),
            self._plans[key.fitted],
            self._criterion,
            self._version,
            [note for note in simulated.notes if note not in generator.notes],
        )


def _candidate(name: str, spec: Spec, dataset: Dataset) -> Candidate:
    return Candidate(name, spec.title, json.loads(json.dumps(spec.content)), dataset.digest())
