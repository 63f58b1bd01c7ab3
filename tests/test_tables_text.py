"""Delimited text as people and programs save it."""

import csv
import io
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cogspec.data.sources import read_source
from cogspec.errors import InputError
from cogspec.spec.schema import Source

nan = np.nan


@pytest.fixture
def read(tmp_path):
    def read(content, **keys):
        (tmp_path / "data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(Source(file="data.csv", **keys), tmp_path)

    return read


def spelled(table, column):
    codes, labels = table.labels(column)
    return [labels[code] if code >= 0 else None for code in codes]


def lines(table):
    return [int(table.locate(row).removeprefix("data.csv line ")) for row in range(len(table))]


PLAIN = "subject,rt\nZoë,0.5\n007,1.125\n"
SAME_DATA = {
    "plain": (PLAIN, [2, 3]),
    "no last newline": (PLAIN.strip(), [2, 3]),
    "old Mac": (PLAIN.replace("\n", "\r"), [2, 3]),
    "Python on Windows": (PLAIN.replace("\n", "\r\r\n"), [3, 5]),
    "Windows-1252": (PLAIN.encode("cp1252"), [2, 3]),
    "big-endian UTF-16": (("\ufeff" + PLAIN).encode("utf-16-be"), [2, 3]),
    "decomposed accent": (PLAIN.replace("ë", "e\u0308"), [2, 3]),
    "bars": (PLAIN.replace(",", "|"), [2, 3]),
    "PsychoPy": ("\ufeffsubject,rt,keys,\r\nZoë,0.5,\"['a', 'b']\",\r\n007,1.125,None,\r\n", [2, 3]),
    "jsPsych": (
        '"html","subject","rt"\n"<p a=""b"">x,\ny;</p>","Zoë","0.5"\n"{""a"": 1, ""b"": 2}","007","1.125"',
        [2, 4],
    ),
    "E-Prime": ("C:\\lab\\stroop, v2.emrg2\r\nSubject\tRT\r\nZoë\t0.5\r\n007\t1.125\r\n".encode("utf-16"), [3, 4]),
    "write.csv": ('"","subject","rt"\n"1","Zoë",0.5\n"2","007",1.125\n', [2, 3]),
    "write.csv2": ('"";"subject";"rt"\n"1";"Zoë";0,5\n"2";"007";1,125\n', [2, 3]),
    "write.table": ('"subject" "rt"\n"1" "Zoë" 0.5\n"2" "007" 1.125\n', [2, 3]),
    "aligned with spaces": ("subject     rt\n    Zoë    0.5 \n    007  1.125\n", [2, 3]),
    "SPSS": ("\ufeffsubject;age;rt\nZoë     ; ;,50\n007     ;20;1,125\n", [2, 3]),
    "sep line": ("sep=;\nsubject;rt\nZoë;0,5\n007;1,125\n", [3, 4]),
    "quoted decimal commas": ('subject,rt\nZoë,"0,5"\n007,"1,125"\n', [2, 3]),
    "spaces before quotes": ('subject, "note, long", rt\n "Zoë", "a, b", 0.5\n007 , "c" , 1.125\n', [2, 3]),
    "semicolons in every row": ("subject,list,rt\nZoë,a;b;c;d,0.5\n007,e;f;g;h,1.125\n", [2, 3]),
    "comma after rows only": ("subject,rt\nZoë,0.5,\n007,1.125,\n", [2, 3]),
    "comma after header only": ("subject,rt,\nZoë,0.5\n007,1.125\n", [2, 3]),
    "comma after one row": ("subject,rt\nZoë,0.5,,\n007,1.125\n", [2, 3]),
    "remarks in unnamed columns": ("subject,rt,,\nZoë,0.5,late,tired\n007,1.125,,\n", [2, 3]),
    "blank rows": ("\n\nsubject,rt\n\nZoë,0.5\n , \n  \n007,1.125\n,\n", [5, 8]),
    "title": ("Pilot\n" + PLAIN, [3, 4]),
    "title as wide as the table": ("Pilot, March\n\n" + PLAIN, [4, 5]),
    "title with another delimiter": ("Pilot, March\nsubject;rt\nZoë;0,5\n007;1,125\n", [3, 4]),
    "comments": ("# Pilot, March\n" + PLAIN, [3, 4]),
    "settings above": ("Lab:,B\nRate:,60\nsubject,n,rt\nZoë,1,0.5\n007,2,1.125\n", [4, 5]),
    "merged headings": (",Scores,\nsubject,n,rt\nZoë,1,0.5\n007,2,1.125\n", [3, 4]),
    "files pasted together": ("subject,rt\nZoë,0.5\n\ufeffsubject,rt\n007,1.125\n", [2, 4]),
    "footnote": (PLAIN + "\nExported on 14 March\n", [2, 3]),
    "padded footnote": (PLAIN + ",\nNote: pilot,\n", [2, 3]),
    "total": (PLAIN + "Total,1.625\n", [2, 3]),
    "rounded mean and sd": (PLAIN + "\nMean,0.81\nSD,0.44\n", [2, 3]),
}


@pytest.mark.parametrize("form", SAME_DATA)
def test_every_form_gives_the_same_data_and_its_own_lines(read, form):
    content, expected_lines = SAME_DATA[form]
    table = read(content)
    assert spelled(table, "subject") == ["Zoë", "007"]
    assert table.numbers("rt").tolist() == [0.5, 1.125]
    assert lines(table) == expected_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("names", [["€5"], ["é", "é"], ["ÉÈ", "µs"], ["±1", "à", "à"]])
def test_text_unlike_prose_is_decoded(read, names, encoding):
    content = "subject;k\n" + "".join(f"{name};14\n" for name in names)
    assert spelled(read(content.encode(encoding)), "subject") == names


def test_notes_say_what_was_skipped(read):
    assert read(PLAIN).notes == []
    assert read("Pilot;;\n;subject;rt\n1;a;0,5\n;;\n2;b;1\n").notes == [
        "data.csv: skipped 1 title row above the header in line 2",
        "data.csv: skipped 1 blank row (line 4)",
        "data.csv: skipped 1 unnamed column (number 1)",
        "data.csv: read decimal commas in rt",
    ]


@pytest.mark.parametrize(
    ("content", "headers", "rows"),
    [
        (",rt\n0,0.5\n1,0.7\n", ["rt"], 2),
        (",name,group\nr1,ann,a\nr2,bob,b\n", ["name", "group"], 2),
        (",a,b\n\ns1,1,2\ns2,3,4\n", ["a", "b"], 2),
        ("subject,rt,\ns1,timeout,late\ns2,0.5,\ns3,0.6,\n", ["subject", "rt"], 3),
        ("#,rt\n1,0.5\n2,0.6\n", ["#", "rt"], 2),
        ("Exam\nperson,1,2\nann,1,0\nbob,0,0\n", ["person", "1", "2"], 2),
        ("reaction time\n0.5\n0.7\n", ["reaction time"], 2),
        ("full name\nAnn Lee\nBo Xu\n", ["full name"], 2),
        ("word\nword\ntotal\n", ["word"], 2),
        ("subject,k\ns1,3\n\nnew subject,\n", ["subject", "k"], 2),
    ],
)
def test_headers_and_data_are_not_taken_for_filler(read, content, headers, rows):
    table = read(content)
    assert (table.headers, len(table)) == (headers, rows)


def test_a_total_that_does_not_add_up_is_kept_and_pointed_out(read):
    table = read("report,k\nfirst,3\nlast,4\ntotal,9\n")
    assert table.numbers("k").tolist() == [3, 4, 9]
    assert 'kept line 4, "total", as data' in table.notes[0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n0,5\n1,125\n", [0.5, 1.125]),
        ("x;y\n1,125;0,5\n2;1\n", [1.125, 2]),
        ("x;y\n1.125;0,5\n2;1\n", [1125, 2]),
        ("x;y\n1.125;3\n2;1\n", [1.125, 2]),
        ("x;y\n1.234,5;a\n1 234,5;b\n1.234.567;c\n-1,5E-2;d\n", [1234.5, 1234.5, 1234567, -0.015]),
        ('x,y\n"1,125",0.5\n2,1\n', [1125, 2]),
        ('x,y\n"1,125",a\n"1,000,000",b\n', [1125, 1e6]),
        ('x,keys\n0.5,"1,2"\n1.125,"3,4"\n', [0.5, 1.125]),
        ("x\n+1\n.5\n5.\n1e+05\n\u22122\n1'234.5\n\uff11\uff12\n\u00a07\n", [1, 0.5, 5, 1e5, -2, 1234.5, 12, 7]),
        ("x\nTRUE\nfalse\nTrue\nWAHR\nFAUX\n", [1, 0, 1, 1, 0]),
        ("x,y\n,1\nNA,1\nNaN,1\n?,1\n ,1\nnan,1\n", [nan] * 6),
    ],
)
def test_numbers(read, content, expected):
    assert_array_equal(read(content).numbers("x"), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\n1\ntimeout\n", 'data.csv line 3: column x holds "timeout", which is not a finite number'),
        ("x\n1\ninf\n-Inf\n", r'line 3: .* "inf".*\(2 such rows\)'),
        ("x\n1e999\n", 'line 2: .* "1e999"'),
        ("x\n1_000\n", '"1_000"'),
        ("x\n0x10\n", '"0x10"'),
        ("x\n0.5\n1.234.567\n", '"1.234.567"'),
        ("x;y\n2;1\n1,234;1\n", 'line 3: .* "1,234", and nothing in the file settles'),
        ("x;version\n1,234;2.1\n", "nothing in the file settles"),
        ('x,keys\n1.234,"1,2"\n', "nothing in the file settles"),
        ("x;y\n0.5;1\n0,7;1\n0.6;1\n", 'line 3: .* "0,7", but the decimal mark there is a point'),
    ],
)
def test_what_is_not_a_number_is_refused(read, content, message):
    table = read(content)
    with pytest.raises(InputError, match=message):
        table.numbers("x")


def test_labels_follow_the_decimal_mark(read):
    assert spelled(read("x;y\n0,50;a,b\n1,0;c\n1;c\n"), "x") == ["0.5", "1", "1"]


def test_missing_codes_match_as_text_and_by_value(read):
    table = read("x;y\n-99,00;1\n-99;1\nNone;1\n-9,9;1\n", missing=["-99", "None"])
    assert_array_equal(table.numbers("x"), [nan, nan, nan, -9.9])
    assert spelled(table, "x") == [None, None, None, "-9.9"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv is empty"),
        ("\n ,\n,,\n", "data.csv is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b\n,\n", "no rows of data"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells, but the header in line 1 has 3"),
        ("a,b\n1,2\n3,4\n5", "line 4 has 1 cell"),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', "line 4 has 3 cells"),
        ("subject,rt\n1,0,5\n2,0,7\n", "line 2 has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', "line 3: a cell opens with a quotation mark"),
        ('a,b\n1,2\n3,"x\n', "line 3: a cell opens with a quotation mark"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "line 2: a cell opens with a quotation mark"),
        ('"a,b\n1,2\n', "line 1: a cell opens with a quotation mark"),
        (bytes(range(256)), "is not text"),
        (b"PK\x03\x04abc", "is not text"),
    ],
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_long_cell(read):
    assert read('gaze,rt\n"' + "[1, 2],\n" * 50_000 + '",1\nx,2\n').locate(1) == "data.csv line 50003"


def test_what_the_csv_module_writes_is_read_back(read):
    rng = random.Random(0)
    for _ in range(150):
        rows = [[f"w{''.join(rng.choices('ab,;\t \n"é', k=rng.randrange(5)))}w", rng.gauss()] for _ in range(6)]
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting).writerows([["word", "x"], *rows])
        table = read(text.getvalue())
        assert list(map(list, zip(spelled(table, "word"), table.numbers("x"), strict=True))) == rows
        assert lines(table)[-1] == 7 + sum(word.count("\n") for word, _ in rows[:-1])


def test_scrambled_text_is_read_or_refused_but_never_crashes(read):
    rng = random.Random(0)
    pieces = [*',,,;\t\n\n\n\r"  #', "a", "b", "1", "0,5", "1.234", "Total", "é", "sep=;\n", "\ufeff", "\x1f"]
    outcomes = set()
    for _ in range(500):
        try:
            table = read("".join(rng.choices(pieces, k=rng.randrange(30))))
            for header in table.headers:
                assert len(table.labels(header)[0]) == len(table.numbers(header)) == len(table)
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
