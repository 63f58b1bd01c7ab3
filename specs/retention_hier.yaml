name: Memory retention with structured individual differences
description: >-
  Each subject's decay rate and baseline come from group distributions, so the model predicts both a longer lag and a
  subject who has no data.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 8.3
data: data/retention.csv

plates:
  subject: {index: i}
  lag: {column: time, index: j}

nodes:
  mu_alpha:
    dist: Uniform(0, 1)
  lambda_alpha:
    dist: Gamma(0.001, rate=0.001)
    # Most of this prior lies below the floor, where the truncated Normal is flat and no data can rule it out.
    truncated: {lower: 0.001}
  sigma_alpha:
    deterministic: 1 / sqrt(lambda_alpha)
  mu_beta:
    dist: Uniform(0, 1)
  lambda_beta:
    dist: Gamma(0.001, rate=0.001)
    truncated: {lower: 0.001}
  sigma_beta:
    deterministic: 1 / sqrt(lambda_beta)
  alpha:
    description: The rate of decay.
    plates: [subject]
    dist: Normal(mu_alpha, precision=lambda_alpha)
    truncated: {lower: 0, upper: 1}
  beta:
    description: The baseline that is never forgotten.
    plates: [subject]
    dist: Normal(mu_beta, precision=lambda_beta)
    truncated: {lower: 0, upper: 1}
  t:
    plates: [lag]
    observed: time
  theta:
    plates: [subject, lag]
    deterministic: min(1, exp(-alpha * t) + beta)
  n:
    observed: items
  recalled:
    label: k
    plates: [subject, lag]
    dist: Binomial(n=n, p=theta)
    observed: true
