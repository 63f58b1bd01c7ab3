"""A study resumes, keeps strangers out, and opens in every format."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from test_recovery import jobs, recover, states

import cogspec

__all__ = ["jobs"]

STORED = Path(__file__).parent / "stored" / "recovery_1"
DESIGN = {"person": [1, 2, 3, 4, 5], "k": [1, 2, 3, 4, 5]}


def interrupt_at(message):
    def progress(said):
        if said.startswith(message):
            raise KeyboardInterrupt

    return progress


def test_an_interrupted_study_resumes_without_repeating_a_fit(tmp_path, jobs):
    with pytest.raises(KeyboardInterrupt):
        recover(states(), simulations=7, out=tmp_path, progress=interrupt_at("fitting: 3 of"))
    unfinished = cogspec.Recovery.open(tmp_path)
    assert not unfinished.passed and "4 fits are still to do" in unfinished.verdict
    resumed = recover(states(), simulations=7, out=tmp_path)
    assert [job.key.number for job in jobs] == [1, 2, 3, 4, 5, 6, 7]
    assert resumed.table("estimates").equals(recover(states(), simulations=7).table("estimates"))
    assert cogspec.Recovery.open(tmp_path).as_json() == resumed.as_json()


def test_a_study_grows_and_shrinks_and_redoes_only_a_damaged_fit(tmp_path, jobs):
    first = recover(states(), simulations=3, out=tmp_path).table("estimates")
    (tmp_path / "fits" / "00002-1-1.json").write_text('{"study": "')
    recover(states(), simulations=4, out=tmp_path)
    assert recover(states(), simulations=3, out=tmp_path).table("estimates").equals(first)
    assert [job.key.number for job in jobs] == [1, 2, 3, 2, 4]
    assert len({job.sampling.seed for job in jobs}) == 4


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"specs": states(0.4)}, "spec"),
        ({"fit": states(0.4)}, "spec"),
        ({"data": DESIGN | {"k": [1, 2, 3, 4, None]}}, "set of data"),
        ({"seed": 1}, "seed"),
        ({"chains": 3}, "setting of --chains"),
        ({"values": {"knows": 1}}, "setting of --set"),
    ],
)
def test_another_study_is_refused(change, what, tmp_path):
    request = {"specs": states(), "data": DESIGN, "simulations": 1, "out": tmp_path}
    recover(**request)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(cogspec.InputError, match=f"holds a study with another {what},"):
        recover(**request | change)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_a_fit_copied_from_another_study_is_refused(tmp_path):
    for seed in (1, 2):
        recover(states(), simulations=seed, seed=seed, out=tmp_path / str(seed))
    shutil.copy(tmp_path / "2" / "fits" / "00002-1-1.json", tmp_path / "1" / "fits")
    with pytest.raises(cogspec.InputError, match="belongs to another study"):
        recover(states(), simulations=2, seed=1, out=tmp_path / "1")


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "fits.csv").write_text("mine")
    for out in (tmp_path, tmp_path / "fits.csv"):
        with pytest.raises(cogspec.InputError, match="is not a recovery study"):
            recover(states(), simulations=1, out=out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["nodes", "parameters", "confusion"])
def test_format_1_still_opens(name):
    pd.testing.assert_frame_equal(
        cogspec.Recovery.open(STORED).table(name), pd.read_csv(STORED / f"{name}.csv"), check_dtype=False, rtol=1e-6
    )


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 2}, "later release"), ({"generators": 3}, "is damaged")]
)
def test_a_later_or_damaged_study_gives_a_message(change, message, tmp_path):
    (tmp_path / "study.json").write_text(json.dumps(json.loads((STORED / "study.json").read_text()) | change))
    with pytest.raises(cogspec.InputError, match=message):
        cogspec.Recovery.open(tmp_path)
