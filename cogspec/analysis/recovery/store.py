"""A study's folder: its description, and a file for each finished fit, which appears whole or not at all."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from cogspec.analysis.files import replace_file
from cogspec.analysis.recovery.study import (
    FIGURES,
    FORMAT_VERSION,
    LOG_LIKELIHOOD,
    Candidate,
    FitKey,
    Outcome,
    Study,
    Tracked,
)
from cogspec.analysis.store import writing
from cogspec.errors import InputError

STUDY, FITS = "study.json", "fits"

_DAMAGED = (ValueError, TypeError, KeyError, IndexError, AttributeError, RecursionError)
_ELSEWHERE = "name a new folder with --out"


class Folder:
    def __init__(self, path: Path, study: Study) -> None:
        self.path, self.study, self._digest = path, study, study.digest()

    @staticmethod
    def open(path: Path) -> "Folder":
        try:
            stored = json.loads((path / STUDY).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later release of cogspec", hint="upgrade cogspec to open it")
            sides = {side: [Candidate(**each) for each in stored[side]] for side in ("generators", "fitted")}
            tracked = [{name: Tracked(**own) for name, own in nodes.items()} for nodes in stored["tracked"]]
            return Folder(path, Study(**stored | sides | {"tracked": tracked}))
        except OSError as error:
            raise InputError(f"{path} is not a recovery study: cannot read {STUDY} ({error.strerror})") from None
        except _DAMAGED as error:
            raise InputError(f"{path / STUDY} is damaged: {error!r}") from None

    @staticmethod
    def begin(path: Path, study: Study) -> "Folder":
        """A new folder, one that holds this very study, or one whose study has no fits."""
        with writing(path):
            if (path / STUDY).exists():
                earlier = Folder.open(path).study.identity
                other = next((what for what, own in study.identity.items() if earlier.get(what) != own), None)
                if other and any((path / FITS).glob("*.json")):
                    message = f"{path} holds a study with another {other}, and the two cannot be mixed"
                    raise InputError(message, hint=f"{_ELSEWHERE}, or remove that one")
            elif path.exists() and (not path.is_dir() or any(not p.name.startswith(".") for p in path.iterdir())):
                raise InputError(f"{path} exists and is not a recovery study", hint=_ELSEWHERE)
            path.mkdir(parents=True, exist_ok=True)
            replace_file(path / STUDY, json.dumps(asdict(study), indent=1) + "\n")
            (path / FITS).mkdir(exist_ok=True)
        return Folder(path, study)

    def _file(self, key: FitKey) -> Path:
        return self.path / FITS / f"{key.number:05}-{key.generator + 1}-{key.fitted + 1}.json"

    def save(self, outcome: Outcome) -> None:
        stored: dict[str, Any] = {each.name: getattr(outcome, each.name) for each in fields(outcome)}
        stored["estimates"] = {
            name: dict(zip(FIGURES, np.where(np.isnan(own), np.array(None), own).tolist(), strict=True))
            for name, own in outcome.estimates.items()
        }
        replace_file(self._file(outcome.key), json.dumps({"study": self._digest, **stored}, allow_nan=False) + "\n")

    def finished(self) -> dict[FitKey, Outcome]:
        return {key: outcome for key in self.study.keys if (outcome := self._read(key))}

    def _read(self, key: FitKey) -> Outcome | None:
        """A file that a power cut left damaged counts as a fit still to do."""
        try:
            stored = json.loads(self._file(key).read_bytes())
            if stored.pop("study") != self._digest or FitKey(*stored["key"]) != key:
                raise InputError(f"{self._file(key)} belongs to another study or fit", hint="remove it")
            sizes = {name: len(own.elements) for name, own in self.study.tracked[key.generator].items()}
            sizes[LOG_LIKELIHOOD] = 1
            estimates = {
                name: np.array([own[figure] for figure in FIGURES], dtype=float).reshape(len(FIGURES), sizes[name])
                for name, own in stored["estimates"].items()
            }
            return Outcome(**stored | {"key": key, "estimates": estimates})
        except (OSError, *_DAMAGED):
            return None
