"""The commands that draw data, from a fit or from a spec."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

import cogspec
from cogspec.cli import options

_MOST_TRUE_VALUES = 40


def predict(
    results: options.ResultsArgument,
    data: Annotated[list[str], typer.Option("--data", metavar="FILE", help="The new data; outcomes are optional.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the whole table as CSV.")] = None,
    seed: Annotated[int | None, typer.Option(help="By default, the fit's.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Predict new trials, conditions or subjects from a saved fit."""
    from cogspec.render.text import terminal_text

    fit = cogspec.open_results(results)
    prediction = fit.predict(data, seed=seed)
    if output:
        prediction.save(output)
    if as_json:
        columns = prediction.columns
        rows = [dict(zip(columns, map(_finite, row), strict=True)) for row in zip(*columns.values(), strict=True)]
        options.print_json({"log_score": _finite(prediction.log_score), "notes": prediction.notes, "predictions": rows})
    else:
        print(prediction)
        print(f"\nThe table is in {output}" if output else "\nTo save the whole table, add -o FILE.csv")
    if not fit.converged:
        print(terminal_text(f"These predictions rest on a fit that failed. {fit.verdict}"), file=sys.stderr)
        raise typer.Exit(options.UNTRUSTWORTHY)


def _finite(cell: object) -> object:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def simulate(
    spec: options.SpecArgument,
    data: options.DataOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NODE=VALUE", help="A true value, for a node or for a cell as in 'alpha[S1]=0.2'."
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="An observed node that stays as the design has it.")
    ] = None,
    seed: options.SeedOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file; by default, standard output.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="With -o, also write the true values to this CSV file.")] = None,
) -> None:
    """Draw data from the prior, or from the values that you set."""
    from cogspec.render.csv_text import cell_as_text, columns_as_csv
    from cogspec.render.text import table, terminal_text

    values = dict(map(split_setting, settings or ()))
    simulation = cogspec.load(spec).simulate(data, values=values, fixed=fixed or (), seed=seed)
    for note in simulation.notes:
        print(terminal_text(f"note: {note}"), file=sys.stderr)
    if output is None:
        if len(simulation.data) > 1 or truth:
            raise cogspec.InputError("there are several files to write", hint="name the data's with -o FILE.csv")
        text = columns_as_csv(simulation.data[0])
        print(terminal_text(text) if sys.stdout.isatty() else text, end="")
        return
    paths = simulation.save(output, truth)
    design, rows = simulation.simulated.design, [["parameter", "true value"]]
    for node in filter(lambda node: not node.is_observed, design.graph.stochastic):
        if (size := design.domain(node.name).size) > _MOST_TRUE_VALUES:
            rows.append([node.name, f"{size:,} cells"])
        else:
            names = (design.element(node.name, position) for position in range(size))
            rows += [[name, cell_as_text(simulation.truth[name], 4)] for name in names]
    print(terminal_text(table(rows)), end="\n\n")
    print(f"Simulated data are in {' and '.join(map(str, paths))}")
    print(f"next: cogspec run {spec} {' '.join(f'--data {path}' for path in paths)}")


def split_setting(text: str) -> tuple[str, str]:
    """A label may hold an equals sign, inside the brackets or as the value."""
    key, sign, value = text.partition("]=" if "[" in text.partition("=")[0] and "]=" in text else "=")
    if not sign or not key.strip():
        raise cogspec.InputError(f"--set takes NODE=VALUE, not '{text}'", hint="as in --set mu=0.5 or --set 'k[S1]=2'")
    return key + sign[:-1], value
