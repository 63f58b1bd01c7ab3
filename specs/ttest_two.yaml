name: A two-sample t-test
description: >-
  Tests whether a winter group gains more than an independent summer group. Both are standardised by the summer
  group's mean and standard deviation.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 15.2
data: data/seasons_simulated.csv

plates:
  season: {labels: [winter, summer], index: j}
  subject: {within: season, index: i}

nodes:
  delta:
    dist: Cauchy(0, 1)
  mu:
    dist: Cauchy(0, 1)
  sigma:
    dist: HalfCauchy(1)
  alpha:
    deterministic: delta * sigma
  m:
    plates: [season]
    deterministic: {winter: mu + alpha / 2, summer: mu - alpha / 2}
  x:
    plates: [subject]
    dist: Normal(m, sd=sigma)
    observed: (gain - mean(gain if season == "summer" else NA)) / sd(gain if season == "summer" else NA)

hypotheses:
  any_effect: {h0: delta == 0}
  negative: {h0: delta == 0, h1: delta < 0}
  positive: {h0: delta == 0, h1: delta > 0}
