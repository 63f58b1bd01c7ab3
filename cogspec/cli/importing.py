"""The command that translates BUGS and JAGS."""

from pathlib import Path
from typing import Annotated

import typer

import cogspec


def import_bugs(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A text file with model { ... }.")],
    data: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="FILE", help="An R dump, a WinBUGS list or table, or JSON. It may repeat."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The spec; by default NAME.yaml.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the spec and its tables if they exist.")] = False,
) -> None:
    """Translate a BUGS or JAGS model and its data to a spec with CSV files."""
    imported = cogspec.import_bugs(model, data or (), output, force=force)
    print(
        "\n".join(
            [
                *(f"note: {note}" for note in imported.notes),
                *(f"wrote {path}" for path in (imported.spec, *imported.tables)),
            ]
        )
    )
    print(f"next: cogspec run {imported.spec}")
