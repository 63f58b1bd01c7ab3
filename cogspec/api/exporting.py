"""Writing a model as a script for another library."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogspec.analysis.files import replace_file
from cogspec.analysis.store import writing
from cogspec.api.model import Data, Model, load
from cogspec.errors import InputError
from cogspec.exporting.script import write_script
from cogspec.inference.backend import optional_member


@dataclass(frozen=True)
class Exported:
    script: Path
    data: Path
    omissions: list[str]
    """What a run of cogspec reports and the script does not."""


def export(
    spec: Model | str | os.PathLike[str] | Mapping[str, Any],
    to: str,
    out: str | os.PathLike[str] | None = None,
    *,
    data: Data = None,
    force: bool = False,
) -> Exported:
    """Writes a script for `to`, such as pymc or numpyro, and its data in a JSON file of the same name.

    `out` is a `.py` file or a folder, by default the current one. Only `force` replaces a file.
    """
    dialect = optional_member(to, "dialect", "export")
    model = spec if isinstance(spec, Model) else load(spec)
    path = Path(out or ".")
    if path.suffix != ".py":
        path /= f"{model.spec.stem}_{to}.py"
    written = write_script(model.bind(data), dialect)
    if path.stem in written.modules:
        raise InputError(f"a script named {path.name} would hide the module {path.stem}", hint="give it another name")
    contents = {path.with_suffix(".json"): written.data, path: written.source}
    with writing(path):
        for target in contents:
            if target.is_dir() or (os.path.lexists(target) and not force):
                raise InputError(f"{target} already exists", hint="name another place with -o, or add --force")
        path.parent.mkdir(parents=True, exist_ok=True)
    for target, text in contents.items():
        replace_file(target, text)
    return Exported(path, path.with_suffix(".json"), written.omissions)
