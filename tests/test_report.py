"""Reports show the fit truly, keep users' text as text, and need nothing else to open."""

import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as xml
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import cogspec
from cogspec.analysis.agreement import compare_fits
from cogspec.cli import app
from cogspec.render.plots import densities
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.figure import Figure
from cogspec.render.plots.panel import BLUE, GREY, INK
from cogspec.render.report.comparison import agreement_html
from cogspec.render.report.page import save_pictures

HOSTILE = ["<script>x()</script>", '"><img src=x>', "=a&b $_\\", "../up"]
COUNTS = [[9, 6, 4], [7, 7, 2], [10, 3, None], [None, None, None]]
SPEC = {
    "name": "</title><script>alert(1)</script>",
    "description": "<img src=missing.png onerror=alert(2)> &amp;",
    "data": {"values": {"who": np.repeat(HOSTILE, 3).tolist(), "lag": [1, 5, 20] * 4, "k": sum(COUNTS, [])}},
    "plates": {"who": {}, "lag": {}, "kind": {"labels": ["<b>slow", "</svg>fast"]}},
    "nodes": {
        "shift": {"dist": "Normal(0, sd=1)", "label": "<i>&"},
        "scale": {"dist": "HalfNormal(sd=1)"},
        "a": {"plates": ["who"], "dist": "Normal(shift, sd=1)"},
        "b": {"plates": ["who"], "dist": "HalfNormal(sd=1)"},
        "z": {"plates": ["who"], "dist": "Categorical(over=kind)"},
        "k": {
            "plates": ["who", "lag"],
            "dist": 'Binomial(n=10, logit=a - b * log(lag) * (scale if z == "<b>slow" else 1))',
            "observed": True,
        },
    },
    "hypotheses": {"<u>shifted": {"h0": "shift == 0"}, "each": {"h1": "a > 0"}},
}
RATE = """
data: {values: {k: 9}}
nodes: {theta: {dist: "Beta(1, 1)"}, k: {dist: "Binomial(n=10, p=theta)", observed: true}}
hypotheses: {chance: {h0: theta == 0.5}, better: {h0: theta == 0.5, h1: theta > 0.5}}
"""


@pytest.fixture(scope="module")
def fit():
    return cogspec.load(SPEC).fit()


@pytest.fixture(scope="module")
def rate():
    return cogspec.loads(RATE).fit()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src") or name.startswith("on")]

    def handle_data(self, data):
        self.texts.append(data)


def assert_inert(html):
    page = Page(html)
    assert not page.tags & {"script", "img", "i", "u", "iframe"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"[ML ](nan|-?inf)\b", "".join(re.findall(r' d="[^"]*"', html)))
    return page


def test_the_report_has_every_part_and_hostile_text_stays_text(fit, tmp_path):
    page = assert_inert(fit.save_report(tmp_path / "report.html").read_text("utf-8"))
    assert {SPEC["name"], SPEC["description"], fit.verdict, *HOSTILE, "z = </svg>fast"} <= set(page.texts)
    assert any(fit.record.hypotheses["<u>shifted"]["words"] in text for text in page.texts)
    expected = "bayes-factors-each densities prior-posterior joint joint-who intervals-who membership-z"
    assert list(fit.plots()) == [*expected.split(), "posterior-predictive-k", "prior-predictive-k", "traces"]
    assert fit.verdict in assert_inert(fit._repr_html_()).texts


def test_every_plot_is_saved_as_well_formed_svg(fit, tmp_path):
    paths = fit.save_plots(tmp_path / "plots")
    assert [path.stem for path in paths] == ["diagram", *fit.plots()]
    assert all(xml.parse(path).getroot().tag.endswith("svg") for path in paths)


def test_names_cannot_leave_the_folder_or_replace_each_other(tmp_path):
    paths = save_pictures([("../a", "1"), ("..:A", "2"), ("_a", "3")], tmp_path)
    assert sorted(tmp_path.iterdir()) == sorted(paths) and [path.read_text() for path in paths] == ["1", "2", "3"]


def dots(panel, colour):
    """Back from pixels to the axes' units."""
    marks = "".join(mark for mark in panel.marks if f'stroke="{colour}"' in mark)
    x, y = np.array(re.findall(r"M([-\d.]+) ([-\d.]+)h0", marks), dtype=float).reshape(-1, 2).T
    across, up = panel.x, panel.y
    return across.low + x / panel.width * (across.high - across.low), up.high - y / panel.height * (up.high - up.low)


def test_each_subject_has_a_panel_with_its_own_data_and_predictions_for_the_rest(fit):
    panels = fit.plots()["posterior-predictive-k"].panels
    for panel, label, counts in zip(panels, HOSTILE, COUNTS, strict=True):
        assert label in panel.title and list(panel.x.labels) == ["1", "5", "20"]
        np.testing.assert_allclose(dots(panel, INK)[1], [k for k in counts if k is not None], atol=0.02)
        squares = np.array(re.findall(r"M([-\d.]+) [-\d.]+h([\d.]+)v", panel.marks[0]), dtype=float)
        areas = np.bincount(((squares[:, 0] + squares[:, 1] / 2) * 3 // panel.width).astype(int), squares[:, 1] ** 2)
        assert areas.size == 3 and np.ptp(areas) < 0.05 * areas.max()


def test_intervals_stand_at_the_summarys_medians(fit):
    panel = fit.plots()["intervals-who"].panels[0]
    np.testing.assert_allclose(dots(panel, BLUE)[0], [fit.parameters[f"a[{who}]"]["q50"] for who in HOSTILE], atol=0.01)


def test_the_marked_heights_are_the_densities_at_the_null(rate):
    posterior = stats.beta(10, 2)
    heights = [(1, posterior.pdf(0.5)), (2, posterior.pdf(0.5) / posterior.sf(0.5))]
    for panel, (before, after) in zip(rate.plots()["densities"].panels, heights, strict=True):
        np.testing.assert_allclose(dots(panel, GREY), [[0.5], [before]], rtol=0.03)
        np.testing.assert_allclose(dots(panel, BLUE), [[0.5], [after]], rtol=0.03)


@pytest.mark.parametrize(
    ("law", "low", "high"), [(stats.norm(), -4, 4), (stats.uniform(), 0, 1), (stats.cauchy(0, 9), 1, 2)]
)
def test_smoothed_draws_follow_the_density_up_to_the_edges(law, low, high):
    x, heights = densities.smoothed(law.rvs(400_000, np.random.default_rng(0)), low, high)
    np.testing.assert_allclose(heights, law.pdf(x), atol=0.08 * law.pdf(x).max())


@pytest.mark.parametrize(
    "draws",
    [
        [3.0] * 9,
        [0.0] * 9,
        [np.nan] * 9,
        [np.inf, 1, 2, 1e300, -1e300],
        [1e-320, 2e-320],
        [1e9, 1e9 + 1e-6],
        [1e-200, 1, 1e100],
    ],
    ids=str,
)
def test_degenerate_draws_still_draw(draws):
    makers, draws = (densities.density_panel, densities.count_panel), np.array(draws)
    panels = [make("x", prior, draws, (200, 100)) for make in makers for prior in (draws, np.zeros(0))]
    assert_inert(Figure("x", "x", "", panels).svg())


@pytest.mark.parametrize(
    "ends", [(0, 1), (-47, -43), (0.54312, 0.54319), (-2e-9, 7e-9), (12, 3e7), (0.99, 1.01)], ids=str
)
@pytest.mark.parametrize("is_log", [False, True])
def test_ticks_are_distinct_and_say_where_they_stand(ends, is_log):
    ends = np.log10(np.abs(ends) + 1e-12) if is_log else ends
    ticks = Axis(*sorted(ends), is_log=is_log).ticks(3)
    assert len({label for _, label in ticks}) == len(ticks) > 1
    for place, label in ticks:
        plain = re.sub("10(?=[⁻¹²³⁴⁵⁶⁷⁸⁹])", "1e", label).translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789"))
        assert float(plain) == pytest.approx(10**place if is_log else place, rel=1e-9, abs=1e-30)


def test_a_failed_fit_says_so_and_unidentified_nodes_have_no_pooled_plots(fit, tmp_path):
    record = replace(fit.record, converged=False, verdict="Not converged.", unidentified=["a"], hypotheses={})
    failed = replace(fit, record=record)
    assert '<p class="bad">Not converged.' in failed.save_report(tmp_path / "report.html").read_text("utf-8")
    assert [panel.title for panel in failed.plots()["intervals-who"].panels] == ["b"]


def test_many_subjects_are_thinned_to_a_readable_page(tmp_path):
    spec = """
    plates: {subject: {size: 1200}, lag: {size: 3}}
    nodes:
      z: {plates: [subject], dist: Bernoulli(0.5)}
      ability: {plates: [subject], dist: "Normal(0, sd=1)"}
      k: {plates: [subject, lag], dist: "Binomial(n=8, p=0.8 if z else 0.4)", observed: true}
    """
    model = cogspec.loads(spec)
    fit = model.fit(model.simulate().data, chains=2, draws=100)
    titles = [panel.title for panel in fit.plots()["posterior-predictive-k"].panels]
    assert len(titles) == 12 and titles[0] == "all 1,200 pooled"
    assert {"membership-z", "intervals-subject"} <= fit.plots().keys()
    assert fit.save_report(tmp_path / "report.html").stat().st_size < 2e6


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_run_leaves_a_report_that_can_be_rebuilt(tmp_path):
    (spec := tmp_path / "rate.yaml").write_text(RATE)
    done = invoke("run", spec, "--out", tmp_path / "one", "--json")
    assert done.exit_code == 0 and json.loads(done.stdout)["converged"]
    first = (report := tmp_path / "one" / "report.html").read_bytes()
    report.unlink()
    assert invoke("report", tmp_path / "one", "--plots", tmp_path / "plots").exit_code == 0
    assert report.read_bytes() == first and (tmp_path / "plots" / "densities.svg").exists()
    assert "should end in .html" in str(invoke("report", tmp_path / "one", "-o", spec).exception)
    assert invoke("run", spec, "--out", tmp_path / "two", "--no-report").exit_code == 0
    assert not (tmp_path / "two" / "report.html").exists()


def test_a_failure_in_plotting_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "svg", lambda _: 1 / 0)
    (spec := tmp_path / "rate.yaml").write_text(RATE)
    done = invoke("run", spec, "--out", tmp_path / "fit")
    assert done.exit_code == 0 and "Converged" in done.stdout and "could not be written" in done.stderr
    assert {path.name for path in (tmp_path / "fit").iterdir()} == {"posterior.nc", "run.json", "summary.csv"}


def test_compare_leaves_a_report_of_the_figures_that_it_prints(tmp_path):
    (tmp_path / "<i>flat.yaml").write_text(RATE)
    (tmp_path / "fair.yaml").write_text(RATE.replace("Beta(1, 1)", "Beta(20, 20)"))
    done = invoke("compare", tmp_path / "<i>flat.yaml", tmp_path / "fair.yaml", "--out", tmp_path / "out")
    page = assert_inert((tmp_path / "out" / "compare-_i_flat-fair.html").read_text("utf-8"))
    assert done.exit_code == 0 and next(line for line in done.stdout.splitlines() if " over " in line) in page.texts
    plots = cogspec.compare([tmp_path / "out" / name for name in ("<i>flat", "fair")]).plots()
    exact = np.log10(stats.betabinom(10, 20, 20).pmf(9) * 11)
    np.testing.assert_allclose(dots(plots["standings"].panels[0], BLUE)[0], [0, exact], atol=0.02)
    assert [panel.title for panel in plots["shared"].panels] == ["theta"]


def test_the_report_on_backends_gives_the_verdict(rate):
    agreement = compare_fits([rate, replace(rate, record=replace(rate.record, backend="other"))])
    assert {agreement.verdict, "other", "theta"} <= set(assert_inert(agreement_html(agreement)).texts)


def browse(page, folder):
    """The console's messages, and what the page asked the network for."""
    log = folder / "net.json"
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    # No name resolves, so the browser's own services cannot leave the machine either.
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", f"--log-net-log={log}"]
    flags += [f"--user-data-dir={folder / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
    flags += ["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0)
    done = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, text=True, timeout=90, check=True)
    assert "</html>" in done.stdout
    events = (event.get("params", {}) for event in json.loads(log.read_text())["events"])
    asked = [event["url"] for event in events if "url" in event and event.get("initiator") in ("null", "file://")]
    return [line for line in done.stderr.splitlines() if ":CONSOLE" in line], asked


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_finds_no_errors_and_makes_no_requests(fit, tmp_path):
    assert browse(fit.save_report(tmp_path / "report.html"), tmp_path) == ([], [])
    (faulty := tmp_path / "faulty.html").write_text('<svg><path d="M nan"/></svg><img src="http://report.invalid/a">')
    messages, asked = browse(faulty, tmp_path)
    assert messages and asked
