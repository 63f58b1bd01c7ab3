"""The commands that compare backends, models and priors."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import cogspec
from cogspec.cli import options, reporting
from cogspec.errors import InputError


def compare(
    specs: Annotated[
        list[str], typer.Argument(metavar="SPEC...", help="YAML files, names from `cogspec list`, or results folders.")
    ],
    data: options.DataOption = None,
    backend: options.BackendOption = None,
    out: Annotated[Path, typer.Option(help="Where fits are looked for and saved, and the report.")] = Path("results"),
    seed: options.SeedOption = None,
    chains: options.ChainsOption = None,
    draws: options.DrawsOption = None,
    as_json: options.JsonOption = False,
    report: reporting.ReportOption = True,
) -> None:
    """Compare several models of the same data, or one model on every backend."""
    settings: dict[str, Any] = {"seed": seed, "chains": chains, "draws": draws}
    if len(specs) == 1:
        if backend:
            raise InputError("one spec is fitted on every backend", hint="leave out --backend, or add a second spec")
        is_sound = _compare_backends(specs[0], data, settings, as_json, out if report else None)
    else:
        with options.progress_line() as progress:
            found = cogspec.compare(specs, data, results=out, progress=progress, backend=backend, **settings)
        if as_json:
            options.print_json(found.as_json())
        else:
            print(found)
        if report:
            reporting.write_after_results(lambda: found.save_report(reporting.place(out, found.models)), as_json)
        is_sound = found.is_complete
    raise typer.Exit(0 if is_sound else options.UNTRUSTWORTHY)


def _compare_backends(
    spec: str, data: list[str] | None, settings: dict[str, Any], as_json: bool, out: Path | None
) -> bool:
    from cogspec.analysis.agreement import least_ess
    from cogspec.render.report.comparison import agreement_html
    from cogspec.render.report.page import save_page
    from cogspec.render.text import describe_agreement

    with options.progress_line() as progress:
        agreement = cogspec.load(spec).compare_backends(data, progress=progress, **settings)
    for name, error in agreement.failures.items():
        print(f"{name} is left out: {error}", file=sys.stderr)
    if as_json:
        backends = {
            fit.record.backend: {
                "converged": fit.converged,
                "seconds": fit.record.seconds,
                "ess_per_second": speed if (speed := least_ess(fit) / fit.record.seconds) > 0 else None,
            }
            for fit in agreement.fits
        }
        differences = list(map(asdict, agreement.differences))
        failures = {name: error.problems[0].message for name, error in agreement.failures.items()}
        options.print_json(
            {"agree": agreement.agree, "backends": backends, "differences": differences, "failures": failures}
        )
    else:
        print(describe_agreement(agreement))
    if out:
        names = [agreement.fits[0].record.name, "backends"]
        reporting.write_after_results(
            lambda: save_page(reporting.place(out, names), agreement_html(agreement)), as_json
        )
    return agreement.agree


def sensitivity(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A results folder.")],
    as_json: options.JsonOption = False,
) -> None:
    """Show how far each parameter depends on the prior and on the likelihood."""
    from cogspec.analysis.evidence.sensitivity import power_scaling
    from cogspec.render.comparison import describe_sensitivity

    found = power_scaling(cogspec.open_results(results))
    if as_json:
        rows = {e.name: {"prior": e.prior, "likelihood": e.likelihood, "diagnosis": e.diagnosis} for e in found}
        options.print_json({"parameters": rows})
    else:
        print(describe_sensitivity(found))
