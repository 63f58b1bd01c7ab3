"""The commands that check and fit a model."""

import sys

import typer

import cogspec
from cogspec.cli import options, reporting


def run(
    spec: options.SpecArgument,
    data: options.DataOption = None,
    backend: options.BackendOption = None,
    out: options.OutOption = None,
    seed: options.SeedOption = None,
    chains: options.ChainsOption = None,
    draws: options.DrawsOption = None,
    device: options.DeviceOption = None,
    as_json: options.JsonOption = False,
    report: reporting.ReportOption = True,
) -> None:
    """Fit a model, print its summary and verdict, and save the results."""
    from cogspec.analysis.store import destination
    from cogspec.render.text import describe_fit, terminal_text

    model = cogspec.load(spec)
    destination(out, model.spec.stem)
    with options.progress_line() as progress:
        fit = model.fit(data, backend=backend, seed=seed, chains=chains, draws=draws, device=device, progress=progress)
    try:
        folder = fit.save(out)
    finally:
        # After saving, so that a closed pipe loses nothing; and even if saving fails, so that a full disk does not.
        if not as_json:
            print(describe_fit(fit), flush=True)
    record = fit.record
    if as_json:
        print(terminal_text("\n".join([*record.notes, record.verdict])), file=sys.stderr)
        keys = ("backend", "converged", "finished", "verdict", "divergences", "seconds", "unidentified", "hypotheses")
        options.print_json(
            {key: getattr(record, key) for key in keys} | {"results": str(folder), "parameters": fit.parameters}
        )
    else:
        print(f"Results are in {folder}", flush=True)
    if report and record.finished:
        reporting.write_after_results(lambda: fit.save_report(folder / reporting.REPORT), quietly=as_json)
    raise typer.Exit(0 if fit.converged else options.UNTRUSTWORTHY)


def check(spec: options.SpecArgument, data: options.DataOption = None) -> None:
    """Validate a spec and its data, and show what the compiler will do."""
    from cogspec.render.text import describe_check

    print(describe_check(cogspec.load(spec).check(data)))
