name: A hierarchical psychophysical function
description: >-
  The subjects' shifts and scales on the visual trials come from group distributions, which also predict a new
  subject.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Hierarchical model"
data:
  file: data/durations_simulated.csv
  where: modality == "visual"

plates:
  subject: {labels: [A, B, C, D, E, F, new], index: i}
  trial: {rows: true, within: subject, index: t}

nodes:
  mu_alpha:
    dist: Normal(0, sd=50)
  sigma_alpha:
    dist: Uniform(0, 50)
  mu_beta:
    dist: HalfNormal(sd=100)
  sigma_beta:
    dist: Uniform(0, 100)
  alpha:
    description: The shift, in milliseconds.
    plates: [subject]
    dist: Normal(mu_alpha, sd=sigma_alpha)
  beta:
    description: The scale, in milliseconds.
    plates: [subject]
    dist: Normal(mu_beta, sd=sigma_beta)
    truncated: {lower: 0}
  s:
    observed: standard
  x:
    plates: [trial]
    observed: stimulus
  theta:
    plates: [trial]
    deterministic: logistic((x - s - alpha) / beta)
  y:
    plates: [trial]
    dist: Bernoulli(theta)
    observed: longer
