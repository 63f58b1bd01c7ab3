name: Exam scores with individual differences
description: Those who know the material each have their own rate, drawn from a group distribution.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 6.2
extends: exams.yaml

nodes:
  mu:
    dist: Uniform(0.5, 1)
  lambda:
    dist: Gamma(0.001, rate=0.001)
    # Most of this prior lies below the floor, where the truncated Normal is flat and no data can rule it out.
    truncated: {lower: 0.001}
  sigma:
    deterministic: 1 / sqrt(lambda)
  phi:
    plates: [person]
    dist: Normal(mu, precision=lambda)
    truncated: {lower: 0, upper: 1}
  phi_new:
    description: The rate of a new person who knows the material.
    dist: Normal(mu, precision=lambda)
    truncated: {lower: 0, upper: 1}
