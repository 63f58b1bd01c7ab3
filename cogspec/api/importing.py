"""From a BUGS or JAGS model to a spec."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogspec.analysis.files import replace_file
from cogspec.analysis.store import writing
from cogspec.bugs.datafiles import Data
from cogspec.bugs.translation import translate_model
from cogspec.errors import InputError, listing
from cogspec.render.csv_text import columns_as_csv
from cogspec.spec.decoding import decode

type File = str | os.PathLike[str]
type BugsData = File | Mapping[str, Any]

_MOST_BYTES = 100_000_000


@dataclass(frozen=True)
class Imported:
    spec: Path
    tables: list[Path]
    notes: list[str]
    """The choices that were made. The spec has them as comments."""
    indices: dict[str, list[str]]
    """For each node that the model defined, the plate that each of its indices became."""


def import_bugs(
    model: File, data: BugsData | Sequence[BugsData] = (), output: File | None = None, *, force: bool = False
) -> Imported:
    """Writes a spec, by default NAME.yaml in the current folder, with its data as CSV files beside it.

    `data` is a file or a mapping of names to arrays, or a list of these. No file is replaced unless `force` is set.
    """
    source = Path(model)
    text, arrays, inputs = _read(source), Data(), [source]
    for each in [data] if isinstance(data, str | os.PathLike | Mapping) else data or ():
        if isinstance(each, Mapping):
            arrays.add_mapping(each)
        else:
            inputs.append(Path(each))
            arrays.add_text(_read(inputs[-1]), str(each))
    spec = Path(f"{source.stem}.yaml" if output is None else output)
    # A spec takes a name with brackets or stars for a glob.
    translation = translate_model(text, source, arrays, re.sub(r"[^\w.-]", "_", spec.stem), columns_as_csv)
    files = {spec.parent / name: table for name, table in translation.tables.items()}
    with writing(spec):
        if spec in files or spec.is_dir():
            raise InputError(f"{spec} cannot name a spec", hint="name a .yaml file")
        _require_room([*files, spec], inputs, force)
        spec.parent.mkdir(parents=True, exist_ok=True)
    tables = [replace_file(path, table) for path, table in files.items()]
    return Imported(replace_file(spec, translation.spec), tables, translation.notes, translation.indices)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > _MOST_BYTES:
        raise InputError(f"{path} is larger than {_MOST_BYTES:,} bytes")
    if (text := decode(raw)) is None or "\0" in text:
        hint = "save a WinBUGS .odc file as plain text, and write an R workspace with dump()"
        raise InputError(f"{path} is not a text file", hint=hint)
    return text


def _require_room(outputs: list[Path], inputs: list[Path], force: bool) -> None:
    taken = [path for path in outputs if os.path.lexists(path)]
    if read := [path for path in taken if path.exists() and any(map(path.samefile, inputs))]:
        raise InputError(f"{read[0]} is being imported, so it cannot be written to", hint="name another output")
    if taken and not force:
        hint = "name another output, or replace with --force"
        raise InputError(f"{listing(taken)} already exist{'s' * (len(taken) == 1)}", hint=hint)
