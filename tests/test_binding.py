"""Plates and observed nodes, against levels and cells worked out by hand."""

import math
from textwrap import dedent

import numpy as np
import pytest

from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.spec.loader import load_file, load_text

NOISE = "dist: 'Normal(0, sd=1)'"


@pytest.fixture
def bound(tmp_path):
    """Binds a spec beside CSV files, given by their stems with spaces between their rows."""

    def bound(spec, replacements=(), **files):
        for stem, rows in files.items():
            (tmp_path / f"{stem}.csv").write_text(rows.replace(" ", "\n") + "\n")
        (tmp_path / "spec.yaml").write_text(dedent(spec).replace("NOISE", NOISE))
        return bind(load_file(tmp_path / "spec.yaml"), replacements)

    return bound


def labels(dataset, plate):
    domain = dataset.layout.domain((plate,))
    return [domain.label(position) for position in range(domain.size)]


def cells(dataset, node):
    """Each cell's value by its labels: None if it is missing, and a label if it is a level."""
    plate, domain = dataset.graph.nodes[node].level_of, dataset.domain(node)
    values = [
        None if np.isnan(value) else labels(dataset, plate)[int(value)] if plate else value
        for value in dataset.observed[node].values.tolist()
    ]
    return {domain.label(position): value for position, value in enumerate(values)}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("10 9 2 9", ["2", "9", "10"]),
        ("7 007 010 1.0 1 1.50", ["1", "1.5", "007", "7", "010"]),
        ("0.5 -1 1e1 -2", ["-2", "-1", "0.5", "1e1"]),
        ("s10 s9 s2 s9", ["s10", "s9", "s2"]),
        ("１ 2 1", ["1", "2"]),
        ("10 x 2", ["10", "x", "2"]),
        ("b NA a ?", ["b", "a"]),
    ],
)
def test_levels_sort_by_value_if_numeric_and_else_keep_their_order(bound, column, expected):
    dataset = bound("{data: d.csv, plates: {id: }, nodes: {x: {NOISE}}}", d=f"id {column}")
    assert labels(dataset, "id") == expected


def test_declared_levels_keep_their_order_and_may_have_no_data(bound):
    spec = """
        data: d.csv
        plates:
          subject: {labels: [bob, new, ann], column: who}
          day: {size: 2}
          unread: {labels: [no, 007, 1.0]}
        nodes: {y: {plates: [subject, day], NOISE, observed: true}}
    """
    dataset = bound(spec, d="who,day,y ann,2.0,5 bob,1,6 bob,2,")
    assert labels(dataset, "subject") == ["bob", "new", "ann"]
    assert labels(dataset, "unread") == ["no", "007", "1"]
    assert cells(dataset, "y") == {"bob,1": 6, "bob,2": None, "new,1": None, "new,2": None, "ann,1": None, "ann,2": 5}
    assert dataset.describe_cell("y", 5) == "y[ann,2] (d.csv line 2)"


def test_cells_are_named_in_the_order_of_the_nodes_plates(bound):
    spec = "{data: d.csv, plates: {a: , b: }, nodes: {y: {plates: [b, a], observed: true}}}"
    assert cells(bound(spec, d="a,b,y x,1,10 x,2,20 z,1,30"), "y") == {"1,x": 10, "1,z": 30, "2,x": 20, "2,z": None}


def test_a_nested_level_is_its_parents_and_its_label(bound):
    spec = """
        data: d.csv
        plates: {group: , subject: {within: group}, day: {within: subject}}
        nodes:
          age: {plates: [subject], observed: true}
          y: {plates: [day], NOISE, observed: true}
    """
    dataset = bound(spec, d="group,subject,day,age,y b,2,1,20,1 a,1,5,30,2 b,1,1,40,3 b,2,2,20,4")
    assert cells(dataset, "age") == {"b,1": 40, "b,2": 20, "a,1": 30}
    assert cells(dataset, "y") == {"b,1,1": 3, "b,2,1": 1, "b,2,2": 4, "a,1,5": 2}


def test_a_declared_nested_plate_repeats_under_every_parent(bound):
    spec = "{data: d.csv, plates: {s: , b: {size: 2, within: s}}, nodes: {y: {plates: [b], observed: true}}}"
    assert cells(bound(spec, d="s,b,y x,2,1 z,1,2"), "y") == {"x,1": None, "x,2": 1, "z,1": 2, "z,2": None}


def test_rows_are_kept_in_file_order_and_count_within_their_parents(bound):
    spec = """
        data: {file: d.csv, where: gain != 0}
        plates:
          subject:
          item:
          trial: {rows: true, within: [subject, item], inputs: [gain]}
        nodes: {place: {plates: [trial], observed: trial}}
    """
    dataset = bound(spec, d="subject,item,gain b,1,0 b,1,10 a,1,20 b,2,30 b,1,40")
    assert list(cells(dataset, "gain").items()) == [("b,1,1", 10), ("a,1,1", 20), ("b,2,1", 30), ("b,1,2", 40)]
    assert list(cells(dataset, "place").values()) == [1, 1, 1, 2]
    assert dataset.notes == ["d.csv: where kept 4 of 5 rows and dropped 1"]


def test_a_second_axis_shares_levels_and_its_column_adds_to_them(bound):
    spec = """
        data: d.csv
        plates: {first: , second: {same_as: first}}
        nodes: {y: {plates: [first, second], observed: true}}
    """
    dataset = bound(spec, d="first,second,y a,b,1 b,c,2")
    assert labels(dataset, "first") == labels(dataset, "second") == ["a", "b", "c"]
    assert {cell: y for cell, y in cells(dataset, "y").items() if y} == {"a,b": 1, "b,c": 2}


def test_a_second_axis_of_a_nested_plate_pairs_levels_of_one_parent(bound):
    spec = """
        data: d.csv
        plates: {set: , first: {within: set}, second: {same_as: first}}
        nodes: {y: {plates: [first, second], observed: true}}
    """
    found = cells(bound(spec, d="set,first,second,y p,a,b,1 q,a,a,2"), "y")
    assert found == {"p,a,a": None, "p,a,b": 1, "p,b,a": None, "p,b,b": None, "q,a,a": 2}


def test_a_pair_across_parents_is_refused(bound):
    spec = """
        data: [sets.csv, d.csv]
        plates: {set: , first: {within: set}, second: {same_as: first}}
        nodes: {y: {plates: [first, second], observed: true}}
    """
    with pytest.raises(InputError, match="d.csv line 3 pairs levels of first, second that have different parents"):
        bound(spec, sets="set,first p,a p,b q,c", d="first,second,y a,b,1 a,c,2")


def test_sources_with_the_same_columns_stack_and_others_join(bound):
    spec = """
        data: [early.csv, people.csv, late.csv]
        plates: {subject: {inputs: [age]}, trial: {rows: true, within: subject}}
        nodes: {y: {plates: [trial], NOISE, observed: true}}
    """
    dataset = bound(spec, early="subject,y b,1 a,2", late="Y,Subject 3,b", people="subject,age c,50 a,30 b,40")
    assert cells(dataset, "age") == {"b": 40, "a": 30, "c": 50}
    assert cells(dataset, "y") == {"b,1": 1, "a,1": 2, "b,2": 3}


def test_a_source_may_leave_out_parents_that_the_labels_imply(bound):
    spec = """
        data: [people.csv, d.csv]
        plates: {group: , subject: {within: group}, trial: {rows: true, within: subject}}
        nodes: {y: {plates: [trial], observed: true}}
    """
    assert cells(bound(spec, people="group,subject g,a h,b", d="subject,y b,1 a,2"), "y") == {"h,b,1": 1, "g,a,1": 2}
    with pytest.raises(InputError, match="labels repeat across group"):
        bound(spec, people="group,subject g,a h,a", d="subject,y a,1")


def test_a_glob_stacks_files_by_name_and_adds_their_stems(bound):
    spec = """
        data: p*.csv
        plates: {subject: {column: file}, trial: {rows: true, within: subject}}
        nodes: {y: {plates: [trial], observed: true}}
    """
    assert list(cells(bound(spec, p2="y,note 3,x", p1="y 1 2"), "y").items()) == [("p1,1", 1), ("p1,2", 2), ("p2,1", 3)]


def test_a_grid_becomes_cells(bound):
    spec = """
        data: {file: d.csv, wide: {id: [person], names: question, values: k}, missing: [-99, None]}
        plates: {person: , question: }
        nodes: {k: {plates: [person, question], dist: Bernoulli(0.5), observed: true}}
    """
    found = cells(bound(spec, d="person,q2,q1 ann,TRUE,-99 bob,None,false"), "k")
    assert found == {"ann,q2": 1, "ann,q1": None, "bob,q2": None, "bob,q1": 0}


def test_inline_values(bound):
    spec = """
        data: {values: {k: [3, null, 1e-3], n: 10}}
        plates: {trial: {rows: true, inputs: [k]}}
        nodes: {n: {observed: true}}
    """
    dataset = bound(spec)
    assert (cells(dataset, "k"), cells(dataset, "n")) == ({"1": 3, "2": None, "3": 0.001}, {"": 10})
    assert cells(bound("{data: {values: {k: 9}}, nodes: {k: {NOISE, observed: true}}}"), "k") == {"": 9}


def test_a_replacement_keeps_the_sources_other_keys(bound):
    spec = "{data: {file: absent.csv, where: y > 1}, plates: {t: {rows: true, inputs: [y]}}, nodes: {x: {NOISE}}}"
    assert cells(bound(spec, [{"y": [1, 2, 3]}]), "y") == {"1": 2, "2": 3}


TRIALS = "block,rt,RT_(ms),answer,key a,0.1,100,x,x a,,,x,y b,0.4,400,y,y practice,0.5,slow,y, b,nan,700,x,x"


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        ('rt > 0.18 and block != "practice"', [4]),
        ("not rt > 0.18", [2]),
        ("missing(rt)", [3, 6]),
        ("not missing(key)", [2, 3, 4, 6]),
        ('rt > 0.18 or block == "a"', [2, 3, 4, 5]),
        ("0.1 < rt <= 0.4", [4]),
        ("answer == key", [2, 4, 6]),
        ("answer != key", [3]),
        ('block != "practice" and column("RT_(ms)") > 100', [4, 6]),
        ("rt > mean(rt)", [4, 5]),
    ],
)
def test_where_keeps_rows(bound, where, lines):
    spec = f"""
        data: {{file: d.csv, where: '{where}'}}
        plates: {{trial: {{rows: true, inputs: [rt]}}}}
        nodes: {{x: {{NOISE}}}}
    """
    table = bound(spec, d=TRIALS).observed["rt"].table
    assert [table.locate(row) for row in range(len(table))] == [f"d.csv line {line}" for line in lines]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x + 2 * y", [5, 2, None, 12]),
        ("-x^2", [-1, -4, None, -36]),
        ("x / sd(x)", [1 / math.sqrt(7), 2 / math.sqrt(7), None, 6 / math.sqrt(7)]),
        ("x - mean(x) + sum(y) + max(x) - min(x)", [13, 14, None, 18]),
        ("min(x, y)", [1, 0, None, 3]),
        ("y if x <= 2 else NA", [2, 0, None, None]),
        ("missing(x)", [0, 0, 1, 0]),
        ("log(y) if y > 0 else -1", [math.log(2), -1, math.log(5), math.log(3)]),
        ("(x - mean(x)) / y if y > 0 else 0", [-1, 0, None, 1]),
        ("dose / y if y > 0 else dose", [5, 10, 2, 10]),
        ('side == "left"', [1, 0, 0, 1]),
        ("y if side == 'left' else 0", [2, 0, 0, 3]),
        ("dose - mean(dose)", [-5, -5, -5, 15]),
        ("trial - mean(trial)", [-0.75, 0.25, 1.25, -0.75]),
    ],
)
def test_observed_expressions(bound, expression, expected):
    spec = f"""
        data: d.csv
        plates: {{dose: , side: , trial: {{rows: true, within: dose}}}}
        nodes:
          value:
            plates: [trial]
            observed: {expression}
    """
    dataset = bound(spec, d="dose,side,x,y 10,left,1,2 10,right,2,0 10,right,NA,5 30,left,6,3")
    assert list(cells(dataset, "value").values()) == pytest.approx(expected)


def test_an_input_with_levels_holds_levels(bound):
    spec = """
        data: d.csv
        plates: {trial: {rows: true}, city: , arm: {size: 2}, word: }
        nodes:
          first: {plates: [trial], observed: true, levels: city}
          home: {plates: [trial], observed: city, levels: city}
          choice: {plates: [trial], observed: button + 1, levels: arm}
          said: {plates: [trial], dist: Categorical(over=word), observed: true}
    """
    dataset = bound(spec, d="city,first,button,said rome,oslo,1,up oslo,,0,down")
    assert cells(dataset, "first") == {"1": "oslo", "2": None}
    assert cells(dataset, "home") == {"1": "rome", "2": "oslo"}
    assert cells(dataset, "choice") == {"1": "2", "2": "1"}
    assert cells(dataset, "said") == {"1": "up", "2": "down"}


def test_a_mapping_reads_a_column_for_each_label(bound):
    spec = """
        data: d.csv
        plates: {subject: , season: {labels: [winter, spring, summer]}}
        nodes:
          score: {plates: [subject, season], NOISE, observed: {summer: s, winter: w + 1}}
          light: {plates: [season], observed: {winter: 8, spring: 12, summer: 16}}
    """
    dataset = bound(spec, d="subject,w,s a,1,5")
    assert cells(dataset, "score") == {"a,winter": 2, "a,spring": None, "a,summer": 5}
    assert cells(dataset, "light") == {"winter": 8, "spring": 12, "summer": 16}


def test_a_mapping_reads_only_the_rows_of_each_label(bound):
    spec = """
        data: d.csv
        plates: {task: , trial: {rows: true, within: task}}
        nodes: {y: {plates: [trial], observed: {speed: log(rt), rating: stars}}}
    """
    assert cells(bound(spec, d="task,rt,stars speed,1,none rating,0,4"), "y") == {"speed,1": 0, "rating,1": 4}


def test_an_input_repeats_along_plates_that_its_source_does_not_tell(bound):
    spec = "{data: d.csv, plates: {s: , arm: {size: 2}}, nodes: {n: {plates: [s, arm], observed: true}}}"
    assert cells(bound(spec, d="s,n a,5 a, b,6 a,5"), "n") == {"a,1": 5, "a,2": 5, "b,1": 6, "b,2": 6}
    with pytest.raises(InputError, match="does not say which arm"):
        bound(spec, d="s,n a,5 a,6")


def test_rows_that_repeat_a_stochastic_cell_are_refused_even_if_they_agree(bound):
    with pytest.raises(InputError, match=r"(?s)y is in two rows.*rows: true.*separate source"):
        bound("{data: d.csv, nodes: {y: {NOISE, observed: true}}}", d="y 1 1")


@pytest.mark.parametrize("name", ["lambda", "pi", "gamma", "y", "on", "no", "θ", "exp"])
def test_any_identifier_names_a_node(bound, name):
    spec = f"{{data: d.csv, nodes: {{{name}: {{observed: true}}, twice: {{deterministic: 2 * {name}}}}}}}"
    dataset = bound(spec, d=f"{name} 4")
    assert cells(dataset, name) == {"": 4}
    assert dataset.graph.nodes["twice"].parents == [name]


def test_the_digest_follows_the_values_and_not_the_files_form(bound):
    spec = "{data: d.csv, plates: {s: }, nodes: {y: {plates: [s], observed: true}}}"
    plain, resaved, changed = (bound(spec, d=d).digest() for d in ("s,y 1,0.5 2,3", "Y;s 3;2 0,50;1", "s,y 1,0.5 2,4"))
    assert plain == resaved != changed


def test_doubtful_data_get_a_note(bound):
    spec = "{data: d.csv, plates: {s: }, nodes: {y: {plates: [s], NOISE, observed: true}}}"
    assert bound(spec, d="s,y 7, 8, 007,").notes == [
        "plate s: 007 and 7 are different levels, because labels are text",
        "y: every value is missing",
    ]


def test_an_expression_spreads_a_row_over_a_plate_that_it_names():
    text = """
        data: {values: {pumps: [2, 0, 3]}}
        plates: {balloon: {rows: true}, chance: {size: 3}}
        nodes:
          go:
            plates: [balloon, chance]
            dist: Bernoulli(0.5)
            observed: %s
    """
    dataset = bind(load_text(text % "(chance <= pumps) if chance <= pumps + 1 else NA"))
    np.testing.assert_array_equal(dataset.observed["go"].values, [1, 1, 0, 0, np.nan, np.nan, 1, 1, 1])
    with pytest.raises(InputError, match="do not say their chance"):
        bind(load_text(text % "chance <= mean(pumps * chance)"))


def test_a_label_in_another_case_may_stand_beside_the_datas_own():
    text = """
        data: {values: {key: [f, j]}}
        plates: {t: {rows: true}}
        nodes: {y: {plates: [t], observed: key == "F" or key == "f"}}
    """
    assert bind(load_text(text)).observed["y"].values.tolist() == [1, 0]
