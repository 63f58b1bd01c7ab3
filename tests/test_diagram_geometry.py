"""Checks the figures' geometry by sampling points, without the layout's own intersection code."""

import random
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from cogspec.errors import InputError
from cogspec.model.resolve import build_graph
from cogspec.render.diagram import diagram_svg, picture
from cogspec.render.diagram.layout import lay_out
from cogspec.render.diagram.structure import structure_of
from cogspec.spec.loader import load_file, load_text

GALLERY = sorted((Path(__file__).parent.parent / "specs").glob("*.yaml"))


def graph_of(nodes, plates=None):
    return build_graph(load_text(repr({"plates": plates or {}, "nodes": nodes})))


def random_graph(seed, count=None):
    """Plates that nest and cross at random, long and short names, and links between any two nodes."""
    chance = random.Random(seed)
    plates = {}
    for name in ["subject", "item", "a_block_of_trials", "cue", "day"][: chance.randint(1, 5)]:
        plates[name] = {"within": chance.choice(list(plates))} if plates and chance.random() < 0.3 else {}
    nodes = {}
    for number in range(count or chance.randint(2, 14)):
        parents = chance.sample(list(nodes), min(len(nodes), chance.randint(0, 3)))
        total = " + ".join(summed(parent, nodes[parent]["plates"], plates) for parent in parents) or "1"
        kinds = [{"dist": f"Normal({total}, sd=1)"}, {"dist": f"Poisson({total})"}, {"deterministic": total}]
        own = [plate for plate in plates if chance.random() < 0.35]
        nodes[chance.choice(["x", "theta", "mu_", "learning_rate"]) + str(number)] = chance.choice(kinds) | {
            "plates": own
        }
    return graph_of(nodes, plates)


def summed(name, own, plates):
    remaining = set(own)
    for plate in reversed(plates):
        if plate in remaining:
            parent = plates[plate].get("within", "")
            name = f"sum({name}, over={plate}, by=[{parent}])"
            remaining.add(parent)
    return name


def distance(shape, points):
    """From each point to the rounded rectangle; negative inside it."""
    halves = np.array([shape.right - shape.left, shape.bottom - shape.top]) / 2
    beyond = abs(np.asarray(points) - (shape.left, shape.top) - halves) - halves + shape.radius
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0) - shape.radius


def sampled(line):
    return np.concatenate([np.linspace(a, b, 2 + int(np.hypot(*np.subtract(a, b)))) for a, b in pairwise(line)])


def overlap(a, b):
    return min(a.right, b.right) > max(a.left, b.left) and min(a.bottom, b.bottom) > max(a.top, b.top)


def inside(a, b):
    return b.left < a.left and a.right < b.right and b.top < a.top and a.bottom < b.bottom


def checked_layout(graph, monkeypatch):
    layout = lay_out(structure_of(graph))
    monkeypatch.setattr(picture, "lay_out", lambda structure: layout)
    drawn = picture.draw(graph)
    shapes = {node.variable.name: node.shape for node in layout.nodes}
    assert list(shapes) == list(graph.nodes)
    for name, shape in shapes.items():
        around = [plate for plate in layout.plates if overlap(shape, plate.shape)]
        assert {plate.name for plate in around} == graph.plates.closure(graph.nodes[name].plates), name
        assert all(inside(shape, plate.shape) for plate in around), name
    assert not any(overlap(a, b) for a, b in combinations(shapes.values(), 2))
    check_text(layout, drawn)
    names = list(shapes)
    links = {(names[link.parent], names[link.child]): line for link, line in layout.arrows.items()}
    assert set(links) == {(parent, name) for name, node in graph.nodes.items() for parent in node.parents}
    for (parent, child), line in links.items():
        assert abs(distance(shapes[parent], line[0])) < 1 and abs(distance(shapes[child], line[-1])) < 1
        points = sampled(line)
        assert all(distance(shapes[other], points).min() > 1 for other in shapes.keys() - {parent, child})
    return layout, drawn


def check_text(layout, drawn):
    texts = [mark for mark in drawn.marks if isinstance(mark, picture.Text)]
    assert not any(overlap(a.extent, b.extent) for a, b in combinations(texts, 2))
    assert all(inside(text.extent, drawn.page) for text in texts)
    for node in layout.nodes:
        (label,) = (text for text in texts if overlap(text.extent, node.shape))
        assert label.latex == node.variable.symbol
        assert distance(node.shape, label.extent.corners).max() < 0
    for plate in layout.plates:
        assert any(text.latex == plate.caption and inside(text.extent, plate.shape) for text in texts)


@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_gallery_diagrams_are_true_and_clean(path, monkeypatch):
    layout, _ = checked_layout(build_graph(load_file(path)), monkeypatch)
    assert layout.split_plates == []
    for plate in layout.plates:
        place = plate.caption_place
        assert all(distance(place, sampled(line)).min() > 0 for line in layout.arrows.values())
        assert all(inside(place, other.shape) or not overlap(place, other.shape) for other in layout.plates)


@pytest.mark.parametrize("seed", range(25))
def test_random_diagrams_are_true(seed, monkeypatch):
    checked_layout(random_graph(seed), monkeypatch)


def test_a_large_diagram_is_true(monkeypatch):
    checked_layout(random_graph(0, count=60), monkeypatch)


def test_plates_that_rectangles_cannot_express_are_split_and_the_figure_says_so(monkeypatch):
    # Six rectangles cut the plane into at most 62 regions, and these nodes need 63.
    plates = {name: {} for name in "abcdef"}
    subsets = [subset for size in range(1, 7) for subset in combinations(plates, size)]
    nodes = {"x_" + "".join(subset): {"plates": list(subset), "dist": "Beta(1, 1)"} for subset in subsets}
    layout, drawn = checked_layout(graph_of(nodes, plates), monkeypatch)
    assert layout.split_plates
    prose = " ".join(mark.latex for mark in drawn.marks if isinstance(mark, picture.Text))
    assert "Boxes with the same caption" in prose


def test_nodes_that_look_back_get_dashed_arrows_and_loops(monkeypatch):
    back = "previous({}, over=day, initial=0)"
    nodes = {
        "x": {"plates": ["day"], "dist": f"Normal({back.format('x')} + {back.format('k')}, sd=1)"},
        "k": {"plates": ["day"], "dist": f"Poisson(exp(x) + {back.format('k')})"},
    }
    layout, _ = checked_layout(graph_of(nodes, {"day": {}}), monkeypatch)
    assert set(layout.arrows) == {(0, 0, True), (1, 1, True), (1, 0, True), (0, 1, False)}
    there, again = layout.arrows[0, 1, False], layout.arrows[1, 0, True]
    assert np.linalg.norm(sampled(there)[:, None] - sampled(again), axis=-1).min() > 4


def test_position_hints_are_kept_and_arrows_go_round(monkeypatch):
    nodes = {
        f"x{column}{row}": {"dist": "Beta(1, 1)", "position": [column, row]} for row in range(4) for column in range(4)
    }
    nodes["x33"]["dist"] = "Normal(x00 + x30 + x03 + x10, sd=1)"
    nodes["free"] = {"deterministic": "x11"}
    layout, _ = checked_layout(graph_of(nodes), monkeypatch)
    centres = {node.variable.name: node.shape.centre for node in layout.nodes}
    for a, b in combinations(nodes.keys() - {"free"}, 2):
        expected = np.sign(np.subtract(nodes[a]["position"], nodes[b]["position"]))
        assert (np.sign(np.subtract(centres[a], centres[b])) == expected).all()


@pytest.mark.parametrize(
    ("position", "message"),
    [([0.5, 0], "overlaps that of a"), ([3, 0.5], "whole number"), ([1], "position"), ([-1, 0], "position")],
)
def test_bad_position_hints_are_refused(position, message):
    nodes = {"a": {"dist": "Beta(1, 1)", "position": [0, 0]}, "b": {"dist": "Beta(1, 1)", "position": position}}
    with pytest.raises(InputError, match=message):
        diagram_svg(graph_of(nodes))
