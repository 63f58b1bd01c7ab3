"""The gallery against independent answers that are not single means.

The references and the real data do not ship. Set COGSPEC_REFERENCES to a folder that holds reference/ and data/.
"""

import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogspec

FOLDER = Path(os.environ.get("COGSPEC_REFERENCES", ""))
pytestmark = [
    pytest.mark.skipif("COGSPEC_REFERENCES" not in os.environ, reason="the references are not at hand"),
    pytest.mark.parametrize("backend", ["numpyro", "pymc"]),
]


def fitted(name, backend):
    reference = json.loads((FOLDER / "reference" / f"{name}.json").read_text(encoding="utf-8"))
    files = np.atleast_1d(reference["data"].get("file", []))
    fit = cogspec.load(name).fit([FOLDER / "data" / file for file in files], backend=backend)
    assert fit.converged, fit.verdict
    return fit, reference


def assert_frequency(happened, expected):
    """Within 4 errors at the least ESS that counts as converged."""
    assert float(np.mean(happened)) == pytest.approx(expected, abs=4 * (expected * (1 - expected) / 400) ** 0.5 + 1e-3)


def test_joint_events_of_the_two_country_quiz(backend):
    fit, reference = fitted("two_country_quiz", backend)
    events = {re.fullmatch(r"(\w)\[(\w+)\]=\w\[(\w+)\]", e): p for e, p in reference["probabilities"].items()}
    events = {match.groups(): p for match, p in events.items() if match}
    assert len(events) == 17
    for (node, first, second), expected in events.items():
        draws = fit.draws(node)
        assert_frequency(draws.loc[:, :, first] == draws.loc[:, :, second], expected)


def test_the_change_point(backend):
    fit, reference = fitted("change_point", backend)
    for event, expected in reference["probabilities"].items():
        assert_frequency(np.ceil(fit.draws("tau")) == int(event.partition("=")[2]), expected)


def test_the_number_of_surveys(backend):
    fit, reference = fitted("survey", backend)
    for event, expected in reference["probabilities"].items():
        assert_frequency(fit.draws("n") <= int(event.partition("<=")[2]), expected)


@pytest.mark.parametrize("name", ["retention_pooled", "retention_individual", "retention_hier"])
def test_predictive_means(name, backend):
    fit, reference = fitted(name, backend)
    for element, expected in reference["predictive_means"].items():
        row = fit.parameters[element]
        assert row["mean"] == pytest.approx(expected, abs=4.5 * row["mcse_mean"])


def test_prior_and_posterior_predictions_of_a_rate(backend):
    fit, reference = fitted("rate_predictive", backend)
    drawn = {"k_prior": fit.groups["prior_predictive"], "k_posterior": fit.groups["posterior_predictive"]}
    for event, expected in reference["probabilities"].items():
        name, _, count = event.partition("=")
        assert_frequency(drawn[name].nodes["k"].values == int(count), expected)


def test_held_out_accuracy(backend):
    fit, reference = fitted("psycho_generalize", backend)
    trials = pd.read_csv(FOLDER / "data" / reference["data"]["file"])
    trials["row"] = trials.groupby(["subject", "modality"]).cumcount() + 1
    labels = trials["subject"] + "," + trials["modality"] + "," + trials["row"].astype(str)
    trials["p"] = fit.draws("theta").mean(["chain", "draw"]).sel(trial=labels.tolist()).values
    held_out = trials[((trials["trial"] > 60) | (trials["modality"] == "visual")) & trials["longer"].notna()]
    for (subject, modality), own in held_out.groupby(["subject", "modality"]):
        expected, chance = (
            reference["held_out"][f"{subject},{modality}"],
            np.where(own["longer"], own["p"], 1 - own["p"]),
        )
        assert len(own) == expected["trials"]
        assert np.mean(chance > 0.5) == pytest.approx(expected["forced_choice_accuracy"], abs=0.02)
        assert np.log(chance).mean() == pytest.approx(expected["mean_log_score"], abs=0.01)


def test_the_top_search_orders(backend):
    fit, reference = fitted("ttb_order", backend)
    position = fit.draws("position")
    for top in reference["top_orders"][:5]:
        assert_frequency((position.sel(cue=top["order"]) == np.arange(1, 10)).all("cue"), top["probability"])
