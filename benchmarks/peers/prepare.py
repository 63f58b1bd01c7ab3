"""Turns a model's table into the arrays that every peer reads, before any clock starts.

Indices count from 1. `N` counts the observations, and `S` the subjects or other units with their own parameters.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from peers import simulate
from peers.suite import CASES


def _levels(column: pd.Series, index: str = "who", size: str = "S") -> dict:
    """In cogspec's order, so that the elements of a parameter line up."""
    codes, labels = pd.factorize(column, sort=pd.api.types.is_numeric_dtype(column))
    return {index: codes + 1, size: len(labels), "N": len(codes)}


def rate(_):
    return {"k": 9, "n": 10}


def retention_hier(table):
    table = table.dropna(subset="recalled")
    first_loss = table[table.recalled < table["items"]].groupby("subject", sort=False).time.min()
    counts = {"k": table.recalled.astype(int), "n": table["items"]}
    return _levels(table.subject) | counts | {"t": table.time, "first_loss": first_loss}


def sdt_hier(table):
    counts = {"hits": table.hits, "alarms": table.false_alarms}
    return (
        _levels(table.condition, "group", "G") | counts | {"signal": table.signal_trials, "noise": table.noise_trials}
    )


def exams_individual(table):
    return {"N": len(table), "k": table.correct, "n": table.questions}


def change_point(table):
    return {"N": len(table), "y": table["count"]}


def zeelenberg(table):
    neither, both = (table.correct[table.condition == name] for name in ("neither", "both"))
    return {"S": len(both), "neither": neither, "both": both, "n": table.trials.iloc[0]}


def knower_level(table):
    known, asked, number = np.ix_([0, 1, 2, 3, 4, 15], np.unique(table.asked), np.arange(1, 16))
    power = np.where(number > known, 0, np.where(number == asked, 1, -1))
    return _levels(table.child) | _levels(table.asked, "question", "Q") | {"given": table.given, "power": power}


def simple(table):
    """`gap[r, j]` is the distance in log time from item r to item j of its list, padded with zeros past `width[r]`."""
    lists = table.groupby("condition").retention_time
    width = lists.transform("size")
    gap = np.zeros((len(table), width.max()))
    for row, item in enumerate(table.itertuples()):
        gap[row, : width[row]] = np.abs(np.log(lists.get_group(item.condition) / item.retention_time))
    shape = {"W": width.max(), "width": width, "gap": gap}
    return _levels(table.condition) | shape | {"k": table.recalled, "n": table.trials}


def wald_hier(table):
    times = table.groupby("subject", sort=False).rt
    return _levels(table.subject) | _runs(table.subject) | {"rt": table.rt, "fastest": times.min()}


def _runs(subject: pd.Series) -> dict:
    """Where each subject's rows start and end, for engines that take slices."""
    last = subject.groupby(subject, sort=False).size().cumsum().to_numpy()
    if (subject != subject.shift()).sum() != len(last):
        raise ValueError("each subject's rows must be together")
    return {"first": np.append(0, last[:-1]) + 1, "last": last}


def _visual_trials(table):
    table = table.dropna(subset="longer")
    table = table[table.modality == "visual"] if "modality" in table else table
    trials = {"x": table.stimulus - table.standard, "y": table.longer.astype(int)}
    return _levels(table.subject) | _runs(table.subject) | trials


psycho_hier = psycho_contaminant = psycho_mixture = _visual_trials


def large_mixture(table):
    return _levels(table.subject) | _runs(table.subject) | {"x": table.evidence, "y": table.choice}


def large_irt(table):
    return _levels(table.person) | _levels(table["item"], "item", "J") | {"y": table.correct}


def rescorla_wagner(table):
    choices = {"right": (table.choice == "right").astype(int), "reward": table.reward}
    return _levels(table.subject) | _runs(table.subject) | choices


def diffusion_hier(table):
    trials = {"rt": table.rt, "side": (table.condition == "easy") - 0.5, "sign": 2 * table.correct - 1}
    return _levels(table.subject) | trials | {"fastest": table.groupby("subject", sort=False).rt.min()}


def pooled(data: dict) -> dict:
    """The same trials as counts, under the names that the expert JAGS texts read."""
    if "given" in data:
        count = pd.crosstab([data["who"], data["question"]], data["given"]).reindex(columns=range(1, 16), fill_value=0)
        who, question = map(count.index.get_level_values, (0, 1))
        return {"who": who, "question": question, "count": count, "n": count.sum(axis=1), "power": data["power"]}
    trials = pd.DataFrame({"unit": data["who"], "x": data["x"], "y": data["y"]})
    return dict(trials.groupby(["unit", "x"]).y.agg(k="sum", n="size").reset_index())


def _arrays(data: dict) -> dict:
    return {name: np.asarray(value) if np.ndim(value) else int(value) for name, value in data.items()}


def main(name: str, data_folder: str, size: str, work: str) -> None:
    """Prints the file that cogspec should read."""
    case, folder = CASES[name], Path(work)
    path = (
        simulate.write(name, folder, float(size)) if case.is_simulated else case.file and Path(data_folder, case.file)
    )
    data = _arrays(globals()[case.model](path and pd.read_csv(path)))
    (folder / "trials.pickle").write_bytes(pickle.dumps(data))
    if case.has_expert:
        (folder / "pooled.pickle").write_bytes(pickle.dumps(_arrays(pooled(data))))
    print(path or "")


if __name__ == "__main__":
    main(*sys.argv[1:])
