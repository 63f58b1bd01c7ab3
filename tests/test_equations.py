import re

import pytest

from cogspec.model.resolve import build_graph
from cogspec.render.diagram.typeset import typeset
from cogspec.render.equations import equations_latex, symbol_latex
from cogspec.render.escape import latex_text, xml_text
from cogspec.spec.loader import load_text

PLATES = {
    "subject": {"index": "i"},
    "other": {"same_as": "subject", "index": "j"},
    "trial": {"within": "subject", "index": "t"},
    "option": {"labels": ["left", "right"], "index": "k"},
}
INPUTS = {name: {"observed": "true"} for name in "abc"} | {
    "x": {"plates": ["subject"], "observed": "true"},
    "r": {"plates": ["trial"], "observed": "true"},
    "p": {"plates": ["option"], "observed": "true"},
    "z": {"plates": ["subject"], "observed": "true", "levels": "option"},
}


def graph_of(nodes, **keys):
    return build_graph(load_text(repr({"plates": PLATES, "nodes": INPUTS | nodes, **keys}).replace("\\\\", "\\")))


def compact(latex):
    """Without spacing, and with the braces of upright text as quotes."""
    return re.sub(r"\\[,;]|\\quad|\s|\\(begin|end)\{aligned\}", "", re.sub(r"\\text\{([^{}]*)\}", r'"\1"', latex))


def equation(node, **keys):
    latex = equations_latex(graph_of({"y": node}, **keys))
    assert typeset(latex).glyphs
    return compact(latex)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a - (b - c)", "a-(b-c)"),
        ("a - b - c", "a-b-c"),
        ("(a + b) * c", "(a+b)c"),
        ("a * -b", "a(-b)"),
        ("a * 2", r"a\times2"),
        ("a / b * c", "(a/b)c"),
        ("a / (b * c)", r"\frac{a}{bc}"),
        ("a / b / c", r"\frac{a/b}{c}"),
        ("-a^2", "-a^{2}"),
        ("(-a)^2", "(-a)^{2}"),
        ("(a^b)^c", "(a^{b})^{c}"),
        ("a + -b / c", "a+(-b/c)"),
        ("a / 2e-3", r"\frac{a}{2\times10^{-3}}"),
        ("sqrt(abs(a)) + Phi(PI)", r"\sqrt{\lverta\rvert}+\Phi(\pi)"),
        ("a * (b >= c)", r"a\mathbf{1}[b\gec]"),
        ("(a > 0 or b > 0) and not c", r'\mathbf{1}[(a>0"or"b>0)"and""not"(c\ne0)]'),
        ("1 if a else 2 if b < 0 else 3", r'\begin{cases}1&"if"a\ne0\\2&"if"b<0\\3&"otherwise"\end{cases}'),
        ("x - x[other]", "x_{i}-x_{j}"),
        ('p[z] + p["left"]', 'p_{z_{i}}+p_{"left"}'),
        ("x - sum(x, over=subject)", r"x_{i}-\sum_{i'}x_{i'}"),
        ("sum(p + 1, over=option) * a", r"\left(\sum_{k}(p_{k}+1)\right)a"),
        ("mean(r, over=trial, by=[])", r"\operatorname{mean}_{i',t'}(r_{i't'})"),
        ("normalize(x, over=subject)", r"\frac{x_{i}}{\sum_{i'}x_{i'}}"),
        ("softmax(x, over=subject)", r"\operatorname{softmax}_{i}(x_{i})"),
        ("softmax(p, over=option)[z]", r"\operatorname{softmax}_{k}(p_{k})_{z_{i}}"),
        ("cumsum(r, over=trial, by=[subject])", r"\sum_{t'\let}r_{it'}"),
        ("previous(r, over=trial, by=[subject], initial=a)", r'r_{i,t-1}\\&"where"r_{i,0}=a'),
        (
            "previous(r + x, over=trial, by=[subject], initial=0)",
            r'\begin{cases}0&"if"t=1\\r_{i,t-1}+x_{i}&"otherwise"\end{cases}',
        ),
    ],
)
def test_expressions(expression, expected):
    written = equation({"plates": ["trial", "other"], "deterministic": expression})
    assert written == r"y_{itj}&\leftarrow" + expected


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ({"dist": "Gaussian(precision=b, mean=a)"}, r'y&\sim"Gaussian"(a,"precision"{=}b)'),
        ({"dist": "Binomial(p=a, n=b)"}, r'y&\sim"Binomial"(b,a)'),
        ({"dist": "Bernoulli(logit=a)"}, r'y&\sim"Bernoulli"("logit"{=}a)'),
        ({"dist": "Cauchy(0, 1)", "truncated": {"lower": "a"}}, r'y&\sim"Cauchy"(0,1)\mathrm{T}[a,\infty)'),
        (
            {"dist": "Poisson(a)", "observed": "true", "censored": {"when": "missing(y)", "at_most": 3}},
            r'y&\sim"Poisson"(a)\\&"censoredto"(-\infty,3]"if"y"ismissing"',
        ),
        (
            {"plates": ["option"], "dist": "Beta(1, 1)", "ordered": "option"},
            r'y_{k}&\sim"Beta"(1,1)\\&"orderedsothat"y_{k}<y_{k+1}',
        ),
        (
            {"dist": "Poisson(a if c > 0 else b)"},
            r'y&\sim\begin{cases}"Poisson"(a)&"if"c>0\\"Poisson"(b)&"otherwise"\end{cases}',
        ),
        (
            {"plates": ["option"], "dist": {"left": "Beta(1, 2)", "right": "Uniform(0, 1)"}},
            r'y_{k}&\sim\begin{cases}"Beta"(1,2)&"if"k="left"\\"Uniform"(0,1)&"if"k="right"\end{cases}',
        ),
        ({"dist": "Categorical(p, over=option)"}, r'y&\sim"Categorical"(p_{{\bullet}})'),
        ({"plates": ["option"], "dist": "Dirichlet(1, over=option)"}, r'y_{{\bullet}}&\sim"Dirichlet"(1)'),
    ],
)
def test_distributions(node, expected):
    assert equation(node) == expected


def test_a_users_distribution_is_defined_once_it_is_used():
    # Its x is the value, though the model has a node of that name on a plate.
    decay = {"Decay": {"parameters": ["lambda"], "support": {"lower": 0}, "logpdf": "log(lambda) - lambda * x"}}
    expected = r'y&\sim"Decay"(a)\\\log"Decay"(x\mid\lambda)&=\log(\lambda)-\lambdax\\&"for"x\in[0,\infty)'
    assert equation({"dist": "Decay(a)"}, distributions=decay) == expected
    assert "Decay" not in equation({"dist": "Poisson(a)"}, distributions=decay)


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("θ", {}, r"\theta"),
        ("mu_alpha", {}, r"\mu_{\alpha}"),
        ("mu_d", {"plates": ["trial"]}, r"\mu^{d}_{it}"),
        ("a1", {"plates": ["subject"]}, "a_{1,i}"),
        ("learning_rate", {}, r"\textit{learning\_rate}"),
        ("y", {"label": "T_{er}^2", "plates": ["subject"]}, "T^2_{er,i}"),
        ("y", {"label": r"$\hat\mu$"}, r"\hat\mu"),
        ("y", {"label": "_a^b"}, "{}^b_{a}"),
        ("y", {"label": "a < b"}, "a < b"),
        ("y", {"label": "a_b_c"}, r"\text{a\_b\_c}"),
        ("y", {"label": "R&D $"}, r"\text{R\&D \$}"),
        ("y", {"label": "{x"}, r"\text{\{x}"),
        ("y", {"label": r"\input{f}"}, r"\text{\textbackslash{}input\{f\}}"),
        ("y", {"label": r"\text{\input f}"}, r"\text{\textbackslash{}text\{\textbackslash{}input f\}}"),
        ("y", {"label": "^^5c"}, r"\text{\textasciicircum{}\textasciicircum{}5c}"),
    ],
)
def test_symbols(name, keys, expected):
    assert symbol_latex(graph_of({name: {"dist": "Beta(1, 1)", **keys}}), name) == expected


def test_different_nodes_get_different_symbols():
    names = ["a1", "a_1", "theta", "θ"]
    graph = graph_of({name: {"dist": "Beta(1, 1)"} for name in names})
    assert len({symbol_latex(graph, name) for name in names}) == len(names)


def test_a_default_index_avoids_the_letters_in_use():
    text = "plates: {a: , b: {index: i}}\nnodes: {j: {dist: Poisson(1)}, x: {plates: [a, b], dist: Poisson(1)}}"
    assert symbol_latex(build_graph(load_text(text)), "x") == "x_{ki}"


def test_escaping():
    assert xml_text('<a href="x">&\x00') == "&lt;a href=&quot;x&quot;&gt;&amp; "
    assert latex_text("5% <$_\\\n") == r"5\% \textless{}\$\_\textbackslash{} "
