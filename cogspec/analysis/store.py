"""The results folder. It appears whole or not at all, and never replaces another."""

import io
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

from cogspec.analysis.results import FORMAT_VERSION, Record, Results
from cogspec.analysis.summary import as_csv
from cogspec.errors import InputError
from cogspec.inference.background import in_background
from cogspec.spec.loader import load_content

RECORD, DRAWS, SUMMARY = "run.json", "posterior.nc", "summary.csv"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror or error}", hint="name another place") from None


def destination(out: Path | None, stem: str) -> Path:
    """Where to save, having checked that it can be written. A folder that holds other things gets a subfolder."""
    folder = out or Path("results", stem)
    with writing(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and results need a folder")
        is_taken = folder.is_dir() and any(folder.iterdir()) and not (folder / RECORD).exists()
        if (
            is_taken
            or folder.is_symlink()
            or os.path.ismount(folder)
            or folder.name in ("", "..")
            or _is_current(folder)
        ):
            folder = folder / stem
        nearest = next(parent for parent in folder.absolute().parents if parent.exists())
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(bytes(4096))
    return folder


def _is_current(folder: Path) -> bool:
    return folder.exists() and folder.samefile(".")


def save_results(results: Results, folder: Path) -> Path:
    """Saves under this name, or under the first of name-2, name-3 and so on that is free."""
    summary = in_background(lambda: as_csv(results.rows))
    from cogspec.analysis.netcdf import write_netcdf

    # HDF5 does not recover from a full disk, so the file is made in memory.
    write_netcdf(results, draws := io.BytesIO())
    draft = folder.with_name(f".unfinished-{uuid.uuid4().hex}")
    with writing(folder):
        try:
            draft.mkdir(parents=True)
            _write(draft / DRAWS, draws.getbuffer())
            _write(draft / RECORD, json.dumps(asdict(results.record), indent=2).encode() + b"\n")
            _write(draft / SUMMARY, summary.result().encode())
            return _publish(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _write(path: Path, content: bytes | memoryview) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _publish(draft: Path, folder: Path) -> Path:
    """Renaming onto a folder that has files fails, so two runs at once cannot take the same name."""
    with suppress(OSError):
        folder.rmdir()
    for number in count(1):
        target = folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
        try:
            return draft.rename(target)
        except OSError:
            if not os.path.lexists(target):
                raise
    raise AssertionError


def read_record(folder: Path) -> Record:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a later release of cogspec", hint="upgrade cogspec to open it")
        return Record(**fields)
    except OSError as error:
        raise InputError(f"{folder} is not a results folder: cannot read {RECORD} ({error.strerror})") from None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{folder / RECORD} is damaged: {error}") from None


def read_results(folder: Path) -> Results:
    from cogspec.analysis.netcdf import read_netcdf

    record = read_record(folder)
    spec = load_content(record.spec, str(record.name))
    try:
        return read_netcdf(folder / DRAWS, spec, record)
    except (OSError, ValueError, TypeError, KeyError, IndexError, RuntimeError) as error:
        raise InputError(f"{folder / DRAWS} is missing or damaged: {error}") from None
