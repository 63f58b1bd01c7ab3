"""Every gallery model, with its shipped data, against the oracle."""

from functools import cache
from pathlib import Path

import pytest
from oracle_checks import BACKENDS, Trial

from cogspec.data.binding import bind
from cogspec.spec.loader import load_file

SPECS = Path(__file__).parent.parent / "specs"

pytestmark = pytest.mark.parametrize("name", sorted(path.stem for path in SPECS.glob("*.yaml")))


@cache
def trial_of(name):
    return Trial(bind(load_file(SPECS / f"{name}.yaml")), climbs=80)


def test_density_and_jacobian(name):
    trial_of(name).check_density()
    trial_of(name).check_jacobian()


@pytest.mark.parametrize("backend", BACKENDS)
def test_backend(name, backend):
    trial_of(name).check_backend(backend)
