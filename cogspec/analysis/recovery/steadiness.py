"""Chooses the compiler's passes so that all of a study's data sets give one program."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from cogspec.analysis.normalisation import verify_distributions
from cogspec.data.dataset import Dataset
from cogspec.errors import InputError
from cogspec.inference.completion import prior_completer
from cogspec.ir.core import ancestry, work_of
from cogspec.passes.compiler import Compiled, compile_model
from cogspec.passes.plan import Plan

_WORTHWHILE = 0.8


def steady_plan(datasets: Sequence[Dataset]) -> Plan:
    """Collapsing merges equal observations, so the program's shapes can follow the data and each fit would compile.

    It stays on only where it saves work and gives one shape on every probe, as when the design alone repeats.
    """
    plain, programs = Plan(collapse=False), _with_shapes(datasets)
    if not (found := next(programs, None)):
        return plain
    first, shape = found
    verify_distributions(first, prior_completer(first.pruned.evidence))
    uncollapsed = compile_model(first.dataset, plain).program.log_density
    is_worthwhile = work_of([first.program.log_density]) < _WORTHWHILE * work_of([uncollapsed])
    return Plan() if is_worthwhile and all(other == shape for _, other in programs) else plain


def _with_shapes(datasets: Sequence[Dataset]) -> Iterator[tuple[Compiled, list[object]]]:
    for dataset in datasets:
        with suppress(InputError):
            compiled = compile_model(dataset)
            yield compiled, [(op.name, op.shape) for op in ancestry([compiled.program.log_density])]
