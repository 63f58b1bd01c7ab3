"""The models that ship with cogspec, and starting a new spec from one of them."""

import os
from pathlib import Path

from cogspec.errors import InputError, suggest
from cogspec.spec.loader import Spec, load_file
from cogspec.spec.writing import spec_text
from cogspec.spec.yamlfile import read_yaml

_SUFFIXES = (".yaml", ".yml")
_LIST_HINT = "`cogspec list` shows the gallery"


def _files() -> dict[str, Path]:
    package = Path(__file__).parent
    # A wheel holds the gallery inside the package, and a checkout beside it.
    folder = package / "specs" if (package / "specs").is_dir() else package.parent / "specs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def entries() -> list[Spec]:
    """Every gallery model, sorted by its id, which is its `stem`."""
    return [load_file(path) for path in _files().values()]


def locate(name_or_path: str | Path) -> Path:
    """The file of that name if there is one, or else the gallery model with that id."""
    path, files = Path(name_or_path), _files()
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    if str(path) in files:
        return files[str(path)]
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder, not a spec", hint="name the .yaml file")
    neighbours = [str(file) for suffix in _SUFFIXES for file in sorted(path.parent.glob(f"*{suffix}"))]
    if f"{path}.yaml" in neighbours:
        hint = f"did you mean {path}.yaml?"
    else:
        hint = suggest(str(path), neighbours) or suggest(path.stem, files) or _LIST_HINT
    raise InputError(f"there is no file or gallery model {path}", hint=hint)


def start_from(gallery_id: str, name: str, folder: Path) -> list[Path]:
    """Write a gallery model as a spec that stands alone, with its data. Returns the files, the spec first.

    Nothing is overwritten. A data file that is already there with the same content is used as it is.
    """
    files = _files()
    if gallery_id not in files:
        raise InputError(f"there is no gallery model {gallery_id}", hint=suggest(gallery_id, files) or _LIST_HINT)
    if not name.strip() or "\0" in name:
        raise InputError(f"{name!r} cannot name a spec")
    spec = load_file(files[gallery_id])
    target = folder / (name if name.endswith(_SUFFIXES) else f"{name}.yaml")
    data = {
        target.parent / path.relative_to(spec.data_folder): path.read_bytes()
        for source in spec.document.data
        if source.file
        for path in sorted(spec.data_folder.glob(source.file))
    }
    try:
        absent = {path: raw for path, raw in data.items() if not (path.is_file() and path.read_bytes() == raw)}
        _write_new({target: _standalone(spec, files[gallery_id]).encode(), **absent})
    except OSError as error:
        raise InputError(f"cannot write {error.filename or target}: {error.strerror}") from None
    return [target, *data]


def _standalone(spec: Spec, path: Path) -> str:
    """The file itself, with its comments, unless it extends another."""
    text = path.read_text(encoding="utf-8")
    return spec_text(spec.content) if "extends" in read_yaml(text, str(path))[0] else text


def _write_new(contents: dict[Path, bytes]) -> None:
    for path in contents:
        if os.path.lexists(path):
            raise InputError(f"{path} already exists", hint="nothing was written; choose another name or folder")
    for path, raw in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(raw)
