"""The primitive operations in JAX, as text. It imports nothing, so that `export` can read it at once."""

_SAME_NAME = ("exp", "expm1", "log", "log1p", "sqrt", "abs", "sign", "floor", "sin", "cos", "arctan", "tanh")

VOCABULARY = {
    **{name: f"jnp.{name}({{0}})" for name in _SAME_NAME},
    "logistic": "lax.logistic({0})",
    "softplus": "softplus({0})",
    "lgamma": "lax.lgamma({0})",
    "erfc": "lax.erfc({0})",
    "probit": "probit({0})",
    "i0e": "lax.bessel_i0e({0})",
    "min": "jnp.minimum({0}, {1})",
    "max": "jnp.maximum({0}, {1})",
    "eq": "{0} == {1}",
    "where": "jnp.where({0}, {1}, {2})",
    "float": "{0}.astype(float)",
    "stop": "lax.stop_gradient({0})",
    "broadcast": "jnp.broadcast_to({0}, {1})",
    "concat": "jnp.concatenate({0})",
    "take": "take({0}, {1})",
    "scan": "scan({0}, {1}, {2}, {3})",
    "segment_sum": "jnp.zeros({2}).at[..., {1}].add({0}, mode='promise_in_bounds', wrap_negative_indices=False)",
}
