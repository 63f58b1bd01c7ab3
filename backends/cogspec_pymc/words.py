"""The primitive operations in PyTensor, as text. It imports nothing, so that `export` can read it at once."""

_SAME_NAME = (
    *("exp", "expm1", "log", "log1p", "sqrt", "abs", "sin", "cos", "arctan", "tanh"),
    *("softplus", "erfc"),
)

VOCABULARY = {
    **{name: f"pt.{name}({{0}})" for name in _SAME_NAME},
    "literal": "number({0})",
    "logistic": "pt.sigmoid({0})",
    "lgamma": "pt.gammaln({0})",
    "probit": "pt.erfcinv(2 * {0}) * number(-2**0.5)",
    "i0e": "pt.ive(number(0.0), {0})",
    "min": "pt.minimum({0}, {1})",
    "max": "pt.maximum({0}, {1})",
    "amax": "largest({0})",
    # PyTensor sends zeros back through these, and zero times an infinite slope is undefined.
    **{name: f"stop(pt.{name}({{0}}, {{1}}))" for name in ("lt", "le", "eq")},
    **{name: f"stop(pt.{name}({{0}}))" for name in ("sign", "floor")},
    "where": "pt.switch({0}, {1}, {2})",
    "float": "{0}.astype('float64')",
    "stop": "stop({0})",
    "reshape": "pt.specify_shape({0}.reshape({1}), {1})",
    "broadcast": "pt.broadcast_to({0}, {1})",
    "concat": "pt.concatenate({0})",
    "segment_sum": "pt.zeros({2})[..., {1}].inc({0})",
    "scan": "scan({0}, {1}, {2}, {3})",
}
