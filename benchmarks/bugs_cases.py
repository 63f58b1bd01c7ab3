"""Builds a folder of cases for bugs_agreement.py from the JAGS texts that the reference posteriors came from.

python benchmarks/bugs_cases.py REFERENCES DATA CASES

REFERENCES holds a JSON file for each model and the texts in jags/, and DATA holds the tables that they name.
"""

import json
import shutil
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd


def r_dump(values: dict) -> str:
    lines = []
    for name, value in values.items():
        numbers = ", ".join("NA" if np.isnan(x) else repr(x) for x in np.ravel(value, order="F").astype(float).tolist())
        shaped = f"structure(c({numbers}), .Dim = c{np.shape(value)})" if np.ndim(value) > 1 else f"c({numbers})"
        lines.append(f'"{name}" <- {shaped if np.ndim(value) else numbers}\n')
    return "".join(lines)


def codes(*columns: pd.Series) -> np.ndarray:
    """From 1, in order of appearance."""
    return pd.factorize(pd.Series(list(zip(*columns, strict=True))))[0] + 1


def ragged(table: pd.DataFrame, by: str, column: str) -> np.ndarray:
    rows = [own.to_numpy(float) for _, own in table.groupby(by, sort=False)[column]]
    return np.array([np.pad(row, (0, max(map(len, rows)) - len(row)), constant_values=np.nan) for row in rows])


def pooled(trials: pd.DataFrame, *predictors: str) -> dict:
    return dict(trials.groupby(["unit", "x", *predictors]).longer.agg(k="sum", n="size").reset_index())


def psychophysics(table: pd.DataFrame) -> dict:
    table = table.sort_values(["modality", "subject", "trial"])
    last = table.groupby(["modality", "subject"]).longer.shift()
    table = table.assign(x=table.stimulus - table.standard, push=(1 - 2 * last).fillna(0)).dropna(subset="longer")
    apart = table.assign(unit=codes(table.modality, table.subject))
    whole = table.assign(unit=codes(table.subject), side=np.where(table.modality == "auditory", 0.5, -0.5))
    visual = whole[whole.modality == "visual"]
    return {
        **dict.fromkeys(["psycho_logistic", "psycho_cauchy"], pooled(apart)),
        **dict.fromkeys(["psycho_hier", "psycho_mixture"], pooled(visual)),
        "psycho_common": pooled(whole),
        "psycho_effect": pooled(whole[whole.unit <= 2], "side"),
        "psycho_generalize": pooled(whole[(whole.modality == "auditory") & (whole.trial <= 60)]),
        "psycho_sequential": pooled(apart[apart.modality == "auditory"], "push"),
        "psycho_contaminant": {"unit": visual.unit, "x": visual.x, "y": visual.longer, "watch": [1, 100, 500]},
    }


def numbers(table: pd.DataFrame) -> dict:
    count = pd.crosstab([codes(table.child), table.asked], table.given).reindex(columns=range(1, 16), fill_value=0)
    who, asked = (count.index.get_level_values(level).to_numpy() for level in (0, 1))
    rows = {"who": who, "count": count, "n": count.sum(axis=1)}
    known, question, number = np.ix_([0, 1, 2, 3, 4, 15], np.unique(asked), np.arange(1, 16))
    power = np.where(number > known, 0, np.where(number == question, 1, -1))
    return {
        "knower_level": rows | {"question": np.searchsorted(np.unique(asked), asked) + 1, "power": power},
        "analog_number": rows | {"error": (np.arange(1, 16) / asked[:, None] - 1) ** 2 / 2},
    }


def cities(cues: pd.DataFrame, pairs: pd.DataFrame) -> dict:
    grid = cues.pivot(index="city", columns="cue", values="present")[cues.cue.unique()]
    difference = grid.loc[pairs["first"]].to_numpy() - grid.loc[pairs["second"]].to_numpy()
    right = difference * (2 * pairs.chose_first.to_numpy() - 1)[:, None]
    validity = (right > 0).sum(axis=0) / (right != 0).sum(axis=0)
    patterns, which = np.unique(difference, axis=0, return_inverse=True)
    rows = {"difference": patterns, "k": np.bincount(which, pairs.chose_first), "n": np.bincount(which)}
    return {"ttb": rows | {"priority": validity.argsort().argsort()}, "ttb_order": rows | {"cues": 9}}


def similarities(table: pd.DataFrame, first: str, second: str) -> dict:
    place = {name: code + 1 for code, name in enumerate(pd.unique(table[[first, second]].to_numpy().ravel()))}
    pairs = list(combinations(place.values(), 2))
    pair = [pairs.index(tuple(sorted((place[a], place[b])))) + 1 for a, b in table[[first, second]].to_numpy()]
    return {"a": np.array(pairs)[:, 0], "b": np.array(pairs)[:, 1], "pair": pair, "s": table.similarity}


def recall(table: pd.DataFrame) -> dict:
    times = np.log(ragged(table, "condition", "retention_time"))[codes(table.condition) - 1]
    gap = np.abs(times - np.log(table.retention_time.to_numpy())[:, None])
    rows = {"gap": gap, "W": table.list_length, "k": table.recalled, "n": table.trials}
    return {"simple": rows | {"cond": codes(table.condition)}, "simple_hier": rows}


def response_times(table: pd.DataFrame) -> dict:
    rt = ragged(table, "subject", "rt")
    rows = {"rt": rt, "n": np.isfinite(rt).sum(axis=1), "fastest": np.nanmin(rt, axis=1)}
    rows |= {"mu_max": [10, 10, 1], "sigma_max": [5, 5, 1]}
    return {
        "wald": {"rt": table.rt[table.subject == "S1"], "zero": 0},
        "wald_hier": rows | {"zero": np.zeros((len(rt), 4))},
        "wald_hier_direct": rows | {"zero": np.zeros(len(rt)), "possible": np.ones(len(rt))},
    }


def detection(table: pd.DataFrame) -> dict:
    return {
        "hits": table.hits,
        "alarms": table.false_alarms,
        "signal": table.signal_trials,
        "noise": table.noise_trials,
    }


def all_data(folder: Path) -> dict[str, dict]:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv")

    def answers(name: str) -> dict:
        table = read(name).dropna()
        return {"who": codes(table.person), "item": codes(table.question), "k": table.correct}

    exams, geurts, iq, joint = map(read, ["exams", "geurts", "iq", "conjunction_simulated"])
    kept, colours, logic = read("retention").dropna(), read("helm_colours"), read("heit_rotello")
    memory = {"who": codes(kept.subject), "t": kept.time, "k": kept.recalled, "n": kept["items"]}
    kappa, pledgers = ragged(read("kappa"), "study", "count"), read("pledgers")
    winter, summer = ragged(read("smith_seasons"), "season", "gain")
    neither, both = ragged(read("zeelenberg"), "condition", "correct")
    known = colours.groupby("subject", sort=False).known_group.first().map({"normal": 0, "deficient": 1})
    return {
        **psychophysics(read("van_driel_six")),
        **numbers(read("give_n")),
        **cities(read("german_cities"), read("german_city_pairs")),
        **recall(read("murdock")),
        **response_times(read("lexical_decision")),
        **dict.fromkeys(["exams", "exams_individual"], {"k": exams.correct, "n": exams.questions}),
        **dict.fromkeys(["sdt_hier", "sdt_expanded"], detection(logic) | {"cond": codes(logic.condition)}),
        **dict.fromkeys(["retention_pooled", "retention_individual"], memory),
        "retention_hier": memory | {"subjects": 4},
        "censored": {"score": 30, "n": 50, "lower": 15, "upper": 25, "inside": 949, "failures": 949},
        "change_point": {"x": read("change_point")["count"]},
        "conjunction": {"who": codes(joint.subject), "pa": joint.p_a, "pb": joint.p_b, "pab": joint.p_ab},
        "correlation": {"x": read("correlation").response_time, "y": read("correlation").iq},
        "gaussian": {"x": read("gaussian").x},
        "geurts": {"k": geurts.correct, "n": geurts.cards, "side": (geurts.group == "control") - 0.5},
        "iq": {"who": codes(iq.person), "x": iq.score},
        "kappa": {"count": kappa, "n": kappa.sum(axis=1)},
        "mds": similarities(read("size_angle_simulated"), "stimulus_a", "stimulus_b"),
        "mds_groups": similarities(colours, "colour_a", "colour_b") | {"who": codes(colours.subject), "z": known},
        "pledgers": {"k": pledgers.used_condom, "n": pledgers.respondents},
        "sdt": detection(pd.concat([read("sdt_examples"), read("lehrner_odours")])),
        "seven_scientists": {"x": read("seven_scientists").measurement},
        "survey": {"k": read("survey").returned, "flat": np.ones(500)},
        "ttest_one": {"x": (winter - summer) / np.std(winter - summer, ddof=1)},
        "ttest_two": {
            "x": (np.append(winter, summer) - summer.mean()) / summer.std(ddof=1),
            "side": np.repeat([0.5, -0.5], len(winter)),
        },
        "twenty_questions": answers("twenty_questions_missing"),
        "two_country_quiz": answers("two_country_quiz_late"),
        "zeelenberg": {"neither": neither, "both": both, "n": 21},
    }


SETTINGS = {
    # These posteriors have mirror images, so only what is the same in all of them is compared.
    "mds": {"judged": ["sigma", "d"], "starts": "fit"},
    "mds_groups": {"judged": ["sigma", "d", "z"], "starts": "fit"},
    "two_country_quiz": {"judged": ["alpha", "beta"], "sorted": True},
    "survey": {"starts": {"n": 100}},
    "psycho_hier": {"starts": {"beta": [50] * 7}},
    "censored": {"starts": {"theta": 0.4}},
    "wald": {"starts": {"v": 5, "a": 1, "ter": 0.2}},
    "wald_hier": {"starts": {"ter": [0.2] * 17, "m": [0.65] * 17, "u": [-1.8] * 17}},
    "wald_hier_direct": {"starts": {"v": [4] * 17, "a": [1.3] * 17, "ter": [0.2] * 17}},
    "simple": {"starts": {"c": [15] * 6, "s": [10] * 6, "t": [0.55] * 6}},
    "simple_hier": {"judged": ["c", "s", "a1", "a2"], "starts": {"c": 20, "s": 10, "a1": -0.001, "a2": 0.75}},
    "retention_pooled": {"starts": {"alpha": 0.5, "beta": 0.1}},
    "retention_individual": {"starts": {"alpha": [0.5] * 3, "beta": [0.1] * 3}},
    "retention_hier": {"starts": {"alpha": [0.5] * 4, "beta": [0.1] * 4}},
}


def main(references: Path, data_folder: Path, cases: Path) -> None:
    cases.mkdir(parents=True, exist_ok=True)
    data = all_data(data_folder)
    for model in sorted(references.glob("jags/*.bug")):
        name, reference = model.stem, references / f"{model.stem.removesuffix('_direct')}.json"
        shutil.copyfile(model, cases / model.name)
        (cases / f"{name}.R").write_text(r_dump(data.get(name) or json.loads(reference.read_text())["data"]["inline"]))
        (cases / f"{name}.json").write_text(
            json.dumps(SETTINGS.get(name, {}) | {"reference": str(reference.resolve())})
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
