"""How labels are spelled, in specs and in data alike."""

import re
import unicodedata

from cogspec.spec import syntax

_TRAILING_ZEROS = re.compile(r"[-+]?[0-9]+\.[0-9]*0")
_NUMERAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_FULL_WIDTH_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
"""As typed with an East Asian input method."""


def canonical_label(text: str) -> str:
    """The label without spaces round it or trailing decimal zeros: 1.0 is 1 and 1.50 is 1.5, but 007 stays."""
    # macOS spells accents in file names with combining marks, which look the same and compare unequal.
    text = unicodedata.normalize("NFC", text.strip()).translate(_FULL_WIDTH_DIGITS)
    return text.rstrip("0").removesuffix(".") if _TRAILING_ZEROS.fullmatch(text) else text


def label_number(label: str) -> float:
    """The number that a label spells, or NaN."""
    return float(label) if _NUMERAL.fullmatch(label) else float("nan")


def label_in(tree: syntax.Syntax) -> str | None:
    """The label that a quoted text or a plain number spells."""
    match tree:
        case syntax.Quoted(text=text) | syntax.Number(text=text):
            return canonical_label(text)
        case syntax.Operation(operator="neg", operands=(syntax.Number(text=text),)):
            return canonical_label(f"-{text}")
    return None
