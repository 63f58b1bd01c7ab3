"""What `check` advises, and the distributions that it refuses."""

import pytest

import cogspec
from cogspec import gallery


def advice(text):
    return {(problem.node, problem.message) for problem in cogspec.loads(text).check().advice}


def test_unused_nodes():
    found = advice("""
        data: {values: {k: 3, n: 10}}
        nodes:
          theta: {dist: "Beta(1, 1)"}
          lapse: {dist: "Beta(1, 9)"}
          future: {dist: Bernoulli(theta)}
          n: {observed: true}
          k: {dist: "Binomial(n=10, p=theta)", observed: true}
    """)
    assert {node for node, _ in found} == {"lapse", "n"}


def test_prior_mass_on_invalid_values():
    ((node, message),) = advice("""
        data: {values: {y: 0.3}}
        nodes:
          sigma: {dist: "Uniform(-1, 3)"}
          y: {dist: "Normal(0, sd=sigma)", observed: true}
    """)
    assert node == "y" and int(message.split()[1].rstrip("%")) == pytest.approx(25, abs=7)


TIMES = """
data: {values: {rt: %s}}
plates: {trial: {rows: true}}
nodes:
  v: {dist: "Uniform(0, 10)"}
  rt: {plates: [trial], dist: "ShiftedWald(drift=v, boundary=1, shift=0.2)", observed: true}
"""


def test_milliseconds_against_priors_in_seconds():
    ((_, message),) = advice(TIMES % [431, 512, 698])
    assert "look like milliseconds" in message
    assert not advice(TIMES % [0.431, 0.512, 0.698])


OWN = """
data: {values: {y: 2}}
distributions:
  Mine: {parameters: [a], support: %s, logpdf: "%s"}
nodes:
  a: {dist: "Uniform(0.2, 0.6)"}
  y: {dist: Mine(a), observed: true}
"""


@pytest.mark.parametrize(
    ("support", "right", "wrong"),
    [
        ("{lower: 0}", "log(x) - 2 * log(a) - x^2 / (2 * a^2)", "log(x) - x^2 / (2 * a^2)"),
        ("{lower: 0, discrete: true}", "log(a) + x * log(1 - a)", "x * log(1 - a)"),
    ],
)
def test_a_users_distribution_must_integrate_to_1(support, right, wrong):
    assert not advice(OWN % (support, right))
    for action in ("check", "fit"):
        with pytest.raises(cogspec.InputError, match="Mine integrates to .* and not to 1"):
            getattr(cogspec.loads(OWN % (support, wrong)), action)()


def test_probabilities_that_never_sum_to_1_are_refused():
    with pytest.raises(cogspec.InputError, match="p must sum to 1 over side"):
        advice("""
            data: {values: {side: [a, b], k: [3, 4]}}
            plates: {side: }
            nodes:
              t: {dist: "Beta(1, 1)"}
              p: {plates: [side], deterministic: {a: t, b: t}}
              k: {plates: [side], dist: "Multinomial(p=p, over=side)", observed: true}
        """)


@pytest.mark.parametrize("spec", gallery.entries(), ids=lambda spec: spec.stem)
def test_the_gallery_needs_no_advice(spec):
    assert not cogspec.Model(spec).check().advice


@pytest.mark.parametrize("step", [" + 0.01", " if x0 > 0 else 0.1 * x0"])
def test_the_deepest_spec_within_the_limits_compiles(step):
    def spec(length):
        def deeper(name):
            return "(" * 12 + name + (step + ")") * 12

        nodes = {"x0": {"dist": "Normal(0, sd=1)"}}
        nodes |= {f"x{i + 1}": {"deterministic": deeper(f"x{i}")} for i in range(length)}
        nodes["y"] = {"dist": f"Uniform(x{length} - 30, x{length})", "observed": True}
        return cogspec.load({"data": {"values": {"y": -3}}, "nodes": nodes})

    assert "NUTS" in spec(11).check().routes["x0"]
    with pytest.raises(cogspec.InputError, match="over 150 operations deep"):
        spec(12).check()
