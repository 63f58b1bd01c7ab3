"""The command that rebuilds a report, and the step that writes one after a fit."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

import cogspec
from cogspec.cli import options

REPORT = "report.html"

ReportOption = Annotated[bool, typer.Option("--report/--no-report", help="Whether to write the HTML report.")]


def report(
    results: options.ResultsArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, RESULTS/report.html.")] = None,
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save every plot here, as SVG.")] = None,
) -> None:
    """Rebuild the report of a saved fit."""
    fit = cogspec.open_results(results)
    print(f"The report is in {fit.save_report(output or results / REPORT)}")
    if plots:
        print(f"{len(fit.save_plots(plots))} plots are in {plots}")


def place(folder: Path, names: Iterable[str]) -> Path:
    """For the report of a comparison, named after what it compares so that another does not replace it."""
    from cogspec.render.report.page import file_stem

    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{file_stem('-'.join(['compare', *names]))}.html"


def write_after_results(save: Callable[[], Path], quietly: bool) -> None:
    """The results are already safe, so no failure here may change the exit status."""
    try:
        path = save()
    except Exception as error:
        reason = str(error) if isinstance(error, cogspec.InputError | OSError) else f"a bug in cogspec: {error!r}"
        print(f"warning: the results are complete, but the report could not be written ({reason})", file=sys.stderr)
    else:
        print(f"The report is in {path}", file=sys.stderr if quietly else sys.stdout, flush=True)
