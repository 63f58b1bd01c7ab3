"""The cache of compiled programs. Any fault in it costs a compile, and never a result."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

MOST_BYTES = 500_000_000

_DIGEST_SIZE = hashlib.sha256().digest_size

library_version = cache(version)


def cache_folder(name: str) -> Path | None:
    """A folder that only this user can write to, or None if there is none. What it holds is run as code."""
    import platformdirs

    folder = Path(os.environ.get("COGSPEC_CACHE_DIR") or platformdirs.user_cache_path("cogspec")).absolute() / name
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        is_private = not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
        if is_private and os.access(folder, os.W_OK):
            return folder
    return None


def _entry(name: str, key: str) -> Path | None:
    folder = cache_folder(name)
    return folder and folder / hashlib.sha256(key.encode()).hexdigest()


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def load_cached(name: str, key: str) -> bytes | None:
    if path := _entry(name, key):
        with suppress(OSError):
            sealed = path.read_bytes()
            if sealed[:_DIGEST_SIZE] == _seal(key, sealed[_DIGEST_SIZE:]):
                path.touch()
                return sealed[_DIGEST_SIZE:]
    return None


def store_cached(name: str, key: str, content: bytes) -> None:
    if path := _entry(name, key):
        with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "entry")
            draft.write_bytes(_seal(key, content) + content)
            draft.replace(path)
        trim_cache(path.parent)


def trim_cache(folder: Path) -> None:
    """Removes the files that were used longest ago, until the folder is within the limit."""
    with suppress(OSError):
        files = sorted(
            (-path.stat().st_mtime, path.stat().st_size, path) for path in folder.rglob("*") if path.is_file()
        )
        kept = 0
        for _, size, path in files:
            kept += size
            if kept > MOST_BYTES:
                path.unlink()
