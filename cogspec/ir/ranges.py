"""What values an operation can give. A check that the ranges settle is never compiled.

A range that excludes 0 or 1 does so in exact arithmetic. Where floats underflow, the density becomes
infinite or undefined, and samplers reject the point.
"""

import math
import sys

type Range = tuple[float, float]

TINY = sys.float_info.min
ALMOST_ONE = 1 - 2**-53
HUGE = sys.float_info.max
ANYTHING: Range = (-math.inf, math.inf)
FINITE: Range = (-HUGE, HUGE)

_FIXED: dict[str, Range] = {
    "logistic": (TINY, ALMOST_ONE),
    "softplus": (TINY, HUGE),
    "erfc": (TINY, 2 * ALMOST_ONE),
    "i0e": (TINY, 1),
    "tanh": (-ALMOST_ONE, ALMOST_ONE),
    "arctan": (-math.pi / 2 * (1 - 1e-15), math.pi / 2 * (1 - 1e-15)),
    "sin": (-1, 1),
    "cos": (-1, 1),
    "sign": (-1, 1),
}
_UNCHANGED = frozenset({"reshape", "broadcast", "take", "rows", "amax", "stop", "float"})


def is_finite(bounds: Range) -> bool:
    return bounds[0] >= -HUGE and bounds[1] <= HUGE


def result_range(name: str, operands: list[Range], is_square: bool) -> Range:
    if name in _UNCHANGED:
        return operands[0]
    if name in ("where", "concat"):
        parts = operands[1:] if name == "where" else operands
        return min(low for low, _ in parts), max(high for _, high in parts)
    if ANYTHING in operands:
        # Such an operand may be undefined, and then so is the result.
        return ANYTHING
    if name in _FIXED:
        return _FIXED[name]
    if name in ("min", "max"):
        pick = min if name == "min" else max
        return pick(operands[0][0], operands[1][0]), pick(operands[0][1], operands[1][1])
    if name == "exp":
        low, high = operands[0]
        floor = 0.0 if low == -math.inf else max(TINY, math.exp(min(low, 700)))
        return floor, max(TINY, min(math.exp(high), ALMOST_ONE)) if high < 0 else 1.0 if high == 0 else HUGE
    if not all(map(is_finite, operands)):
        return ANYTHING
    low, high = _finite_range(name, operands, is_square)
    return ANYTHING if (low, high) == _UNKNOWN else (max(low, -HUGE), min(high, HUGE))


_UNKNOWN: Range = (1, -1)


def _finite_range(name: str, operands: list[Range], is_square: bool) -> Range:
    (low, high), (other_low, other_high) = operands[0], operands[-1]
    match name:
        case "add":
            return low + other_low, _below_one(high + other_high, high, other_high)
        case "sub":
            return low - other_high, high - other_low
        case "neg":
            return -high, -low
        case "mul":
            corners = [a * b for a in (low, high) for b in (other_low, other_high)]
            least = max(min(corners), TINY) if low > 0 and other_low > 0 else min(corners)
            is_negative = (high < 0 < other_low) or (other_high < 0 < low)
            return max(least, 0) if is_square else least, min(max(corners), -TINY) if is_negative else max(corners)
        case "div" if other_low > 0:
            return _finite_range("mul", [(low, high), (max(1 / other_high, TINY), min(1 / other_low, HUGE))], False)
        case "abs":
            return max(0, low, -high), max(-low, high)
        case "sqrt" if low >= 0:
            return math.sqrt(low), math.sqrt(high)
        case "pow" if low > 0:
            return TINY, HUGE
        case "log" if low > 0:
            return -HUGE, math.log(high)
        case "log1p" if low > -1:
            return -HUGE, math.log1p(high)
        case "expm1":
            return -1, min(math.expm1(high), -TINY) if high < 0 else HUGE
        case "floor":
            return low - 1, high
        case "lgamma" if low > 0:
            return FINITE
        case "segment_sum":
            return 0 if low >= 0 else -HUGE, 0 if high <= 0 else HUGE
    return _UNKNOWN


def of_sum(terms: Range, most: int) -> Range:
    """The range of a sum of between one and `most` terms."""
    low, high = terms
    return (max(min(low, most * low), -HUGE), min(max(high, most * high), HUGE)) if is_finite(terms) else ANYTHING


def _below_one(total: float, *parts: float) -> float:
    """Rounding can lift a sum of bounds to exactly 1 when the true bound is just short of it."""
    return ALMOST_ONE if total == 1 and math.fsum((*parts, -1)) < 0 else total


def settle(name: str, left: Range, right: Range) -> bool | None:
    """The outcome of a comparison, if it is the same for all values in the ranges."""
    if ANYTHING in (left, right):
        return None
    if left[0] > right[1] or (name == "lt" and left[0] == right[1]):
        return False
    if left[1] < right[0]:
        return name != "eq"
    return True if name == "le" and left[1] == right[0] else None
