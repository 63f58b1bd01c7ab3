name: Hierarchical signal detection theory
description: Within each reasoning condition, the subjects' discriminabilities and biases come from Gaussian groups.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 9.2
data: data/reasoning_simulated.csv

plates:
  condition: {index: k}
  subject: {within: condition, index: i}

nodes:
  mu_d:
    plates: [condition]
    dist: Normal(0, precision=0.001)
  lambda_d:
    plates: [condition]
    dist: Gamma(0.001, rate=0.001)
  sigma_d:
    plates: [condition]
    deterministic: 1 / sqrt(lambda_d)
  mu_c:
    plates: [condition]
    dist: Normal(0, precision=0.001)
  lambda_c:
    plates: [condition]
    dist: Gamma(0.001, rate=0.001)
  sigma_c:
    plates: [condition]
    deterministic: 1 / sqrt(lambda_c)
  d:
    description: Discriminability.
    plates: [subject]
    dist: Normal(mu_d, precision=lambda_d)
  c:
    description: Bias.
    plates: [subject]
    dist: Normal(mu_c, precision=lambda_c)
  h:
    plates: [subject]
    deterministic: Phi(d / 2 - c)
  f:
    plates: [subject]
    deterministic: Phi(-d / 2 - c)
  S:
    plates: [subject]
    observed: signal_trials
  N:
    plates: [subject]
    observed: noise_trials
  H:
    plates: [subject]
    dist: Binomial(n=S, p=h)
    observed: hits
  F:
    plates: [subject]
    dist: Binomial(n=N, p=f)
    observed: false_alarms
