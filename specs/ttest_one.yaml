name: A one-sample t-test
description: >-
  Tests whether the same people gain more in winter than in summer. The differences, divided by their standard
  deviation, are Gaussian with effect size delta.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 15.1
data: data/seasons_simulated.csv

plates:
  subject: {index: i}
  season: {labels: [winter, summer], index: j}

nodes:
  delta:
    dist: Cauchy(0, 1)
  sigma:
    dist: HalfCauchy(1)
  mu:
    deterministic: delta * sigma
  g:
    plates: [subject, season]
    observed: gain
  s:
    deterministic: sd(g["winter"] - g["summer"], over=subject)
  # A subject's seasons are on separate rows, so (winter - summer) / s ~ Normal(mu, sd=sigma) is stated for winter.
  w:
    plates: [subject, season]
    dist: Normal(g["summer"] + s * mu, sd=s * sigma)
    observed: gain if season == "winter" else NA

hypotheses:
  any_effect: {h0: delta == 0}
  negative: {h0: delta == 0, h1: delta < 0}
  positive: {h0: delta == 0, h1: delta > 0}
