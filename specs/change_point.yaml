name: Change detection in a time series
description: The mean of a noisy series jumps once, at an unknown time.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 5.3
data: data/change_point_simulated.csv

plates:
  sample: {column: time, index: i}
  segment: {size: 2, index: j}

nodes:
  mu:
    plates: [segment]
    dist: Normal(0, precision=0.001)
  lambda:
    dist: Gamma(0.001, rate=0.001)
  sigma:
    deterministic: 1 / sqrt(lambda)
  t:
    plates: [sample]
    observed: time
  tau:
    dist: Uniform(0, max(t, over=sample))
  c:
    plates: [sample]
    dist: Normal(mu[1] if t < tau else mu[2], precision=lambda)
    observed: count
