"""Keeps users' text as text in markup."""

import html
import unicodedata

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon varphi "
    "chi psi omega epsilon phi vartheta varpi varrho varsigma "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωϵϕϑϖϱςΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
"""The Greek letters that LaTeX has a command for."""

LATEX_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{letter: rf"\ensuremath{{\{name}}}" for name, letter in GREEK.items()},
}


def printable(text: str) -> str:
    """One line, without the control characters that XML forbids and that TeX acts on."""
    return "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))


def latex_text(text: str) -> str:
    """For LaTeX's text mode."""
    return "".join(LATEX_ESCAPES.get(character, character) for character in printable(text))


def xml_text(text: str) -> str:
    """For the content or a quoted attribute of an SVG or HTML element."""
    return html.escape(printable(text))
