"""Single files that appear whole or not at all."""

import os
import uuid
from pathlib import Path

from cogspec.analysis.store import writing


def replace_file(path: Path, text: str) -> Path:
    with writing(path):
        if path.exists() and not path.is_file():
            # A device or a pipe must be written to, never replaced.
            path.write_bytes(text.encode(errors="replace"))
            return path
        target = path.resolve()
        draft = target.with_name(f".unfinished-{uuid.uuid4().hex}")
        try:
            draft.write_bytes(text.encode(errors="replace"))
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    return path
