"""Tables, globs, reshaping, and the sources that are not delimited text."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from numpy.testing import assert_array_equal

from cogspec.data.sources import read_source
from cogspec.data.table import stack
from cogspec.errors import InputError
from cogspec.spec.labels import canonical_label
from cogspec.spec.schema import Source

nan = np.nan


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def write_workbook(name, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(name)
    return name


def read(file=None, replacement=None, **keys):
    return read_source(Source(file=file, **keys), Path(), replacement)


def spelled(table, column):
    codes, labels = table.labels(column)
    return [labels[code] if code >= 0 else None for code in codes]


def test_canonical_label_drops_only_trailing_decimal_zeros():
    changed = {" 1.0 ": "1", "1.50": "1.5", "10.00": "10", "-0.10": "-0.1", "007.0": "007"}
    assert {text: canonical_label(text) for text in changed} == changed
    kept = ["007", "100", "v1.0", "1.0.0", "1.5e10", "1,50"]
    assert list(map(canonical_label, kept)) == kept


def test_headers_match_exactly_or_else_uniquely_ignoring_case():
    table = read(write("a.csv", "rt,RT,Score,k,k\n1,2,3,4,5\n"))
    assert [table.numbers(name)[0] for name in ("rt", "RT", "score")] == [1, 2, 3]
    assert table.has("SCORE") and not table.has("scores")
    for name, message in {"Rt": "one of rt, RT", "k": "a.csv has 2 columns named k", "scores": "mean Score"}.items():
        for method in (table.numbers, table.labels):
            with pytest.raises(InputError, match=message):
                method(name)


def test_take_forgets_dropped_rows():
    table = read(write("a.csv", "s,x\na,oops\nb,1\n,2\nc,3\nb,4\n")).take(np.array([3, 2, 1, 4]))
    assert table.numbers("x").tolist() == [3, 2, 1, 4]
    codes, labels = table.labels("s")
    assert (codes.tolist(), labels) == ([0, -1, 1, 1], ["c", "b"])
    assert table.take(np.array([2])).locate(0) == "a.csv line 3"
    nothing = table.take(np.array([], int))
    assert (len(nothing), len(nothing.numbers("x")), nothing.labels("s")[1]) == (0, 0, [])


def test_stacked_parts_keep_their_own_conventions():
    german = read(write("a.csv", "S;x;only\na;0,5;1\nb;9;1\n"), missing=["9"])
    english = read(write("b.csv", "x,s\noops,c\n9,a\n")).take(np.array([1]))
    table = stack([english, german])
    assert_array_equal(table.numbers("x"), [9, 0.5, nan])
    assert table.labels("s")[0].tolist() == [0, 0, 1]
    assert [table.locate(row) for row in range(3)] == ["b.csv line 3", "a.csv line 2", "a.csv line 3"]
    with pytest.raises(InputError, match="b.csv has no column only"):
        table.numbers("only")
    assert table.take(np.array([1])).numbers("only").tolist() == [1]


def test_a_glob_stacks_files_by_name():
    write("raw/p2.csv", "extra;k\nx;3\n")
    write("raw/NA.csv", "k\n1\n2\n")
    write("raw/aborted.csv", "k\n")
    write("raw/~$p2.csv", "\0")
    table = read("raw/*.csv")
    assert (table.name, table.numbers("k").tolist(), spelled(table, "file")) == (
        "raw/*.csv",
        [1, 2, 3],
        ["NA", "NA", "p2"],
    )
    assert table.locate(2) == "p2.csv line 2"
    assert table.notes == ["raw/*.csv: skipped 1 file with no rows (aborted.csv)"]
    assert spelled(read("raw/*.csv", "raw/p2.csv"), "file") == ["p2"]


def test_a_column_named_file_must_be_renamed_under_a_glob():
    write("p1.csv", "file,k\ncat.png,1\n")
    with pytest.raises(InputError, match="2 columns named file"):
        read("p*.csv").labels("file")
    table = read("p*.csv", rename={"file": "image"})
    assert spelled(table, "file") + spelled(table, "image") == ["p1", "cat.png"]


def test_brackets_in_real_names_are_not_patterns():
    write("lab [2]/run[1].csv", "k\n1\n")
    write("lab [2]/run1.csv", "k\n2\n")
    assert read_source(Source(file="run[1].csv"), Path("lab [2]")).numbers("k").tolist() == [1]
    assert read_source(Source(file="run?.csv"), Path("lab [2]")).numbers("k").tolist() == [2]


def test_a_replacement_path_is_relative_to_the_current_directory():
    table = read_source(Source(values={"k": "1"}, missing=["5"]), Path("elsewhere"), Path(write("a.csv", "k\n5\n6\n")))
    assert_array_equal(table.numbers("k"), [nan, 6])


def test_wide_follows_rename_and_keeps_lines():
    write("day1.csv", "Exam\n;1.0;Q2\nann;0,5;1,125\n\nbob;;-9\n")
    wide = {"id": ["person"], "names": "question", "values": "k"}
    table = read("day*.csv", wide=wide, rename={"": "person", "q2": "2"}, missing=["-9", "2"])
    assert table.headers == ["person", "question", "k", "file"]
    assert spelled(table, "person") == ["ann", "ann", "bob", "bob"]
    assert spelled(table, "question") == ["1", "2", "1", "2"]
    assert_array_equal(table.numbers("k"), [0.5, 1.125, nan, nan])
    assert [table.locate(row)[-6:] for row in range(4)] == ["line 3", "line 3", "line 5", "line 5"]


def test_wide_mixes_types():
    table = read(replacement={"a": np.array([0.1, nan]), "b": [True, "3"]}, wide={"names": "n", "values": "v"})
    assert_array_equal(table.numbers("v"), [0.1, 1, nan, 3])


def test_inline_values():
    table = read(values={"k": [3, None, "NA"], "n": 10})
    assert_array_equal(table.numbers("k"), [3, nan, nan])
    assert table.numbers("n").tolist() == [10, 10, 10]
    assert table.locate(1) == "the inline values row 2"
    assert len(read(values={"k": 5, "n": 10})) == 1


def test_a_mapping_of_arrays():
    masked = np.ma.array([1, 2], mask=[True, False])
    columns = {
        "a": np.array([0.1, 2], np.float32),
        "b": masked,
        "c": np.array(2.5),
        "d": range(2),
        "s": np.array(["x", "y"]),
    }
    table = read(replacement=columns)
    assert_array_equal([table.numbers(name) for name in "abcd"], [[0.1, 2], [nan, 2], [2.5, 2.5], [0, 1]])
    assert spelled(table, "s") == ["x", "y"]


def typed_frame():
    return pd.DataFrame(
        {
            "subject": ["007", "7", None],
            "id": [12345678901.0, nan, 2.5],
            "count": pd.array([1, None, -99], "Int64"),
            "correct": pd.array([True, None, False], "boolean"),
            "level": pd.Categorical([2, None, 1]),
            "keys": [[1], [2, 3], None],
            "day": pd.to_datetime(["2024-03-01", None, "2024-03-01"]),
        }
    ).set_index("subject")


@pytest.mark.parametrize("as_parquet", [False, True])
def test_typed_columns(as_parquet):
    typed_frame().to_parquet("a.parquet")
    table = read(replacement="a.parquet" if as_parquet else typed_frame(), missing=["-99"])
    assert spelled(table, "subject") == ["007", "7", None]
    assert spelled(table, "id") == ["12345678901", None, "2.5"]
    assert spelled(table, "correct") == ["true", None, "false"]
    assert table.labels("day")[0].tolist() == [0, -1, 0]
    numbers = [table.numbers(name) for name in ("count", "correct", "level")]
    assert_array_equal(numbers, [[1, nan, nan], [1, nan, 0], [2, nan, 1]])


def test_infinity_in_a_frame_is_refused():
    with pytest.raises(InputError, match='the DataFrame row 2: column x holds "inf"'):
        read(replacement=pd.DataFrame({"x": [1, np.inf]})).numbers("x")


def test_a_workbook():
    rows = [[], [None, "Pilot"], [None, "id", "x", "ok"], [None, 101, 1.125, True], [], [None, "007", "2", False]]
    write_workbook("a.xlsx", First=rows, Second=[["x", "y"], [1.125, "0,5"]])
    table = read("a.xlsx")
    assert spelled(table, "id") == ["101", "007"]
    assert [table.numbers(name).tolist() for name in ("x", "ok")] == [[1.125, 2], [1, 0]]
    assert table.locate(1) == "a.xlsx sheet First row 6"
    second = read("a.xlsx", sheet="second")
    assert [second.numbers(name).tolist() for name in "xy"] == [[1.125], [0.5]]
    with pytest.raises(InputError, match="did you mean Second"):
        read("a.xlsx", sheet="Secnd")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either file or values"),
        ({"file": "recall.csv", "values": {"k": 1}}, "either file or values"),
        ({"file": "recal.csv"}, "did you mean recall.csv"),
        ({"file": "x" * 5000}, "cannot read"),
        ({"file": "a\0/*.csv"}, "not a file name"),
        ({"file": "raw"}, "is a folder"),
        ({"file": "*.tsv"}, "no file matches"),
        ({"file": "raw/junk.xlsx"}, "cannot be read as a workbook"),
        ({"file": "raw/junk.parquet"}, "cannot be read as Parquet"),
        ({"file": "raw/junk.sav"}, "export it as CSV"),
        ({"file": "recall.csv", "sheet": "a"}, "sheet applies to workbooks"),
        ({"file": "recall.csv", "rename": {"subjet": "s"}}, "did you mean subject"),
        ({"file": "recall.csv", "wide": {"id": "who", "names": "n", "values": "v"}}, "has no column who"),
        ({"file": "recall.csv", "wide": {"id": ["subject", "k"], "names": "n", "values": "v"}}, "none is left"),
        ({"file": "recall.csv", "wide": {"id": "subject", "names": "subject", "values": "v"}}, "must differ"),
        ({"values": {"k": [1, 2], "n": [3]}}, "k has 2, n has 1"),
        ({"values": {"k": []}}, "no rows"),
        ({"replacement": {"k": np.ones((2, 2))}}, "flat list"),
        ({"replacement": [1, 2]}, "not list"),
    ],
)
def test_bad_sources_are_refused(keys, message):
    write("recall.csv", "subject,k\na,1\n")
    for suffix in ("xlsx", "parquet", "sav"):
        write(f"raw/junk.{suffix}", "junk")
    with pytest.raises(InputError, match=message):
        read(**keys)


def test_reading_does_not_import_pandas():
    write("data/a.csv", 'Title\nx;s\n0,5;"a\nb"\n\n1;c;\n')
    write_workbook("data/b.xlsx", Only=[["x", "s"], [1, "d"]])
    pq.write_table(pa.table({"x": [1.5, None], "s": pa.array(["e", None]).dictionary_encode()}), "data/c.parquet")
    script = """
import sys, pathlib, numpy
from cogspec.data.sources import read_source, Source
source = Source(file="data/*", wide={"id": "s", "names": "n", "values": "v"})
table = read_source(source, pathlib.Path()).take(numpy.arange(4))
print(table.numbers("v").sum(), len(table.labels("s")[1]), "pandas" in sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["4.0", "4", "False"]


def test_the_examples_in_the_manual():
    page = (Path(__file__).parents[1] / "docs" / "data.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`(\S+\.csv)`:\n\n```text\n(.*?)```", page, re.DOTALL):
        write(name, text)
    examples = [yaml.safe_load(text)["data"] for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    inline, stroop, exam = (read(**keys) for keys in examples)
    assert_array_equal([inline.numbers("k"), inline.numbers("n")], [[3, 1, nan, 5], [10] * 4])
    assert spelled(stroop, "file") == ["p01", "p01", "p01", "p02"]
    assert_array_equal(stroop.numbers("rt"), [1.2, 0.52, nan, 0.61])
    assert spelled(exam, "question") == ["q1", "q2", "q3"] * 2
    assert_array_equal(exam.numbers("k"), [1, 0, 1, 0, nan, 1])
