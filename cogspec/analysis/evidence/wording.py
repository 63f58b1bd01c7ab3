"""Bayes factors in words."""

import math

AS_WRITTEN = "the model as written"

_GRADES = ((3, "anecdotal"), (10, "moderate"), (30, "strong"), (100, "very strong"), (math.inf, "extreme"))
"""Jeffreys's, with the names that Lee and Wagenmakers give them."""


def ratio_text(log: float, error: float = 0.0) -> str:
    """With no more digits than the error allows."""
    digits = 3 if error < 0.02 else 2 if error < 0.2 else 1
    if abs(log) < math.log(99_000):
        value = float(f"{math.exp(log):.{digits}g}")
        return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"
    exponent = math.floor(log / math.log(10))
    mantissa, _, carry = f"{math.exp(log - exponent * math.log(10)):.{digits - 1}e}".partition("e")
    return f"{mantissa}e{exponent + int(carry)}"


def error_text(error: float) -> str:
    return f"± {max(error, 0.001):.{1 if error < 0.1 else 0}%}"


def verdict(log: float, error: float, first: str, second: str) -> str:
    """For the Bayes factor of the first over the second."""
    if abs(log) <= max(2 * error, 0.01):
        return "no evidence either way"
    grade = next(name for limit, name in _GRADES if abs(log) < math.log(limit))
    return f"{grade} evidence for {first if log > 0 else second}"


def estimate_words(log_bf10: float, error: float, h0: str, h1: str) -> str:
    size = f"{ratio_text(abs(log_bf10), error)} {error_text(error)}"
    return f"{'BF10' if log_bf10 >= 0 else 'BF01'} = {size}, {verdict(log_bf10, error, h1, h0)}"


def bound_words(log_bf10: float, is_least: bool, h0: str, h1: str) -> str:
    name, least = ("BF10", log_bf10) if is_least else ("BF01", -log_bf10)
    meaning = f" (a bound), {verdict(log_bf10, 0.0, h1, h0)}" if least > 0.01 else ", which settles nothing"
    return f"{name} > {ratio_text(least - 0.05, 0.1)}{meaning}"
