"""Each file in messages/ holds a faulty spec, its data, and the exact message that it gives.

A line `=== name` starts a file, and `=== expected` the message. To accept new wording, run these tests with
COGSPEC_UPDATE_MESSAGES=1 and review the difference.
"""

import os
import re
from pathlib import Path

import pytest

from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.spec.loader import load_file

CASES = sorted((Path(__file__).parent / "messages").glob("*.txt"))
EXPECTED = "=== expected\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_message(case, tmp_path, monkeypatch):
    files, _, expected = case.read_text(encoding="utf-8").partition(EXPECTED)
    parts = re.split(r"(?m)^=== (.+)\n", files)[1:]
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refusal:
        bind(load_file(Path("spec.yaml")))
    if os.environ.get("COGSPEC_UPDATE_MESSAGES"):
        case.write_text(f"{files}{EXPECTED}{refusal.value}\n", encoding="utf-8")
    assert f"{refusal.value}\n" == expected
