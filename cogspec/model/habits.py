"""What to say to someone who writes BUGS, R, Stan or Python from habit."""

from collections.abc import Iterable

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
    **dict.fromkeys(["phi", "pnorm"], "Phi(x)"),
    **dict.fromkeys(["qnorm", "inv_Phi"], "probit(p)"),
    **dict.fromkeys(["ilogit", "plogis", "inv_logit", "invlogit", "expit", "sigmoid"], "logistic(x)"),
}


def hint_for(name: str, known: Iterable[str]) -> str | None:
    known = list(known)
    last = name.rpartition(".")[2]
    if "." in name and last in known:
        return f"write {last}: a spec is not Python, and has no modules"
    if last in _SPELLINGS:
        return f"write {_SPELLINGS[last]}"
    return suggest(name.replace(".", "_"), known) or suggest(last, known)
