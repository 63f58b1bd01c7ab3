"""The command that simulates and refits."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import cogspec
from cogspec.cli import options, reporting
from cogspec.cli.predicting import split_setting


def recover(
    specs: Annotated[
        list[str], typer.Argument(metavar="SPEC...", help="YAML files, or names from `cogspec list`, to simulate from.")
    ],
    data: options.DataOption = None,
    fit: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help="Fit this in place of the specs that simulate; repeatable.")
    ] = None,
    simulations: Annotated[int, typer.Option("--simulations", "-n", help="Data sets from each spec.")] = 200,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NODE=VALUE", help="A true value; calibration then does not apply."),
    ] = None,
    fixed: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="An observed node that stays as the design has it.")
    ] = None,
    criterion: Annotated[str, typer.Option(help="What picks the winning model: evidence or loo.")] = "evidence",
    seed: options.SeedOption = None,
    out: Annotated[
        Path | None, typer.Option(help="The study's folder, by default results/recover-NAME. A study there is resumed.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Local processes; by default, one for each core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the fits on the Dask cluster at this address.")
    ] = None,
    backend: options.BackendOption = None,
    chains: options.ChainsOption = None,
    draws: options.DrawsOption = None,
    as_json: options.JsonOption = False,
    report: reporting.ReportOption = True,
) -> None:
    """Simulate and refit many times: bias, coverage and calibration, and with several specs which model wins."""
    from cogspec.render.report.page import file_stem

    stems = [*(Path(spec).stem for spec in specs), *(f"fit-{Path(spec).stem}" for spec in fit or ())]
    folder = out or Path("results", file_stem("-".join(["recover", *stems])))
    try:
        with options.progress_line() as progress:
            recovery = cogspec.recover(
                specs,
                data,
                fit=fit or None,
                simulations=simulations,
                values=dict(map(split_setting, settings or ())),
                fixed=fixed or (),
                criterion=criterion,
                seed=seed,
                out=folder,
                workers=workers,
                scheduler=scheduler,
                backend=backend,
                chains=chains,
                draws=draws,
                progress=progress,
            )
    except KeyboardInterrupt:
        print(f"Interrupted. Finished fits are kept in {folder}, and the same command resumes.", file=sys.stderr)
        raise
    if as_json:
        options.print_json(recovery.as_json() | {"results": str(folder)})
    else:
        print(f"{recovery}\n\nThe tables are in {folder}")
    if report:
        reporting.write_after_results(lambda: recovery.save_report(folder / reporting.REPORT), as_json)
    raise typer.Exit(0 if recovery.passed else options.UNTRUSTWORTHY)
