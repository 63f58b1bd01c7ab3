name: A hierarchical one-sample t-test
description: >-
  Tests whether studying both alternatives helps people to identify a briefly shown item. Each subject has a baseline
  and a benefit on the probit scale.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 16.2
data: data/priming_simulated.csv

plates:
  subject: {index: i}
  condition: {labels: [neither, both], index: j}

nodes:
  mu_phi:
    dist: HalfNormal(sd=1)
  sigma_phi:
    dist: Uniform(0, 10)
  delta:
    dist: HalfNormal(sd=1)
  sigma_alpha:
    dist: Uniform(0, 10)
  mu_alpha:
    deterministic: delta * sigma_alpha
  phi:
    plates: [subject]
    dist: Normal(mu_phi, sd=sigma_phi)
  alpha:
    plates: [subject]
    dist: Normal(mu_alpha, sd=sigma_alpha)
  theta:
    plates: [subject, condition]
    deterministic: {neither: Phi(phi), both: Phi(phi + alpha)}
  n:
    observed: trials
  k:
    plates: [subject, condition]
    dist: Binomial(n=n, p=theta)
    observed: correct

hypotheses:
  positive: {h0: delta == 0}
