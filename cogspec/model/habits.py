"""What to say to someone who writes BUGS, R, Stan or Python from habit."""

from collections.abc import Collection, Iterable

from cogspec.errors import suggest

_SPELLINGS = {
    "dnorm": "Normal(mean, precision=...) for BUGS and JAGS, or Normal(mean, sd=...) for R",
    "dlnorm": "LogNormal(mu, precision=...) for BUGS and JAGS, or LogNormal(mu, sd=...) for R",
    "dunif": "Uniform(lower, upper)",
    "dbeta": "Beta(a, b)",
    "dgamma": "Gamma(shape, rate=...)",
    "dexp": "Exponential(rate=...)",
    "dbin": "Binomial(n=..., p=...)",
    "dbinom": "Binomial(n=..., p=...)",
    "dbern": "Bernoulli(p)",
    "dpois": "Poisson(rate)",
    "dcat": "Categorical(p, over=plate)",
    "dmulti": "Multinomial(p=..., over=plate)",
    "ddirch": "Dirichlet(a, over=plate)",
    "dmnorm": "MvNormal(mean, cov=..., over=plate); BUGS takes the inverse of cov",
    "dt": "StudentT(df=..., location=..., scale=...); BUGS takes 1 / scale^2",
    "dchisqr": "ChiSquared(df)",
    "dinterval": "the key censored: {when: ..., at_least: ..., at_most: ...}",
    "TruncatedNormal": "Normal(...) with the key truncated: {lower: ..., upper: ...}",
    "pow": "a^b",
    "ifelse": "a if condition else b",
    "where": "a if condition else b",
    "equals": "a == b",
    "inprod": "sum(a * b, over=plate)",
    "cut": "nothing: predictions never feed back into the fit",
    "ceil": "-floor(-x)",
    "ln": "log(x)",
    "atan": "arctan(x)",
    "minimum": "min(a, b)",
    "maximum": "max(a, b)",
    "pi": "PI",
    "tan": "sin(x) / cos(x)",
    "log10": "log(x) / log(10)",
    "log2": "log(x) / log(2)",
    "round": "floor(x + 0.5)",
    "logfact": "lgamma(n + 1)",
    "dweib": "Weibull(shape=..., scale=...); BUGS takes scale^-shape",
    "dlogis": "Logistic(location, scale); BUGS takes 1 / scale",
    "dnegbin": "NegativeBinomial(mean=..., dispersion=...)",
    "dwish": "LKJ(eta, over=[a, b]) for the correlations, and a prior on each sd",
    **dict.fromkeys(["loggam", "gammaln"], "lgamma(x)"),
    **dict.fromkeys(["TRUE", "True", "true"], "1"),
    **dict.fromkeys(["FALSE", "False", "false"], "0"),
    **dict.fromkeys(["Inf", "inf"], "nothing: a bound that is left out is infinite"),
    **dict.fromkeys(["is.na", "isna", "isnan"], "missing(x)"),
    **dict.fromkeys(["length", "len"], "sum(1, over=plate)"),
    **dict.fromkeys(["phi", "pnorm"], "Phi(x)"),
    **dict.fromkeys(["qnorm", "inv_Phi"], "probit(p)"),
    **dict.fromkeys(["ilogit", "plogis", "inv_logit", "invlogit", "expit", "sigmoid"], "logistic(x)"),
}
_ARGUMENTS = {
    "mu": ("mean", "location"),
    "loc": ("mean", "location"),
    "sigma": ("sd", "scale"),
    "scale": ("sd",),
    "tau": ("precision",),
    "var": ("variance",),
    "alpha": ("a", "shape"),
    "beta": ("b",),
    "lambda": ("rate",),
    "lam": ("rate",),
    "nu": ("df",),
    "size": ("n",),
    "prob": ("p",),
    "probs": ("p",),
    "min": ("lower",),
    "max": ("upper",),
    "low": ("lower",),
    "high": ("upper",),
    "kappa": ("concentration",),
}


def argument_hint(name: str, known: Collection[str]) -> str | None:
    meant = next((spelling for spelling in _ARGUMENTS.get(name, ()) if spelling in known), None)
    return f"write {meant}=" if meant else suggest(name, known)


def hint_for(name: str, known: Iterable[str]) -> str | None:
    known = list(known)
    last = name.rpartition(".")[2]
    if "." in name and last in known:
        return f"write {last}: a spec is not Python, and has no modules"
    if spelling := _SPELLINGS.get(name) or _SPELLINGS.get(last):
        return f"write {spelling}"
    return suggest(name.replace(".", "_"), known) or suggest(last, known)
