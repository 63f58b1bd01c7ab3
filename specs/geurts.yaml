name: A hierarchical two-sample t-test
description: >-
  Tests whether children with ADHD sort cards less accurately than controls. Each child has their own rate, drawn from
  their group's distribution on the probit scale.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 16.3
data: data/card_sorting_simulated.csv

plates:
  group: {labels: [control, adhd], index: j}
  child: {within: group, index: i}

nodes:
  mu:
    dist: Normal(0, sd=1)
  sigma:
    dist: Uniform(0, 10)
  delta:
    dist: Normal(0, sd=1)
  alpha:
    deterministic: delta * sigma
  m:
    plates: [group]
    deterministic: {control: mu + alpha / 2, adhd: mu - alpha / 2}
  phi:
    plates: [child]
    dist: Normal(m, sd=sigma)
  theta:
    plates: [child]
    deterministic: Phi(phi)
  n:
    plates: [child]
    observed: cards
  k:
    plates: [child]
    dist: Binomial(n=n, p=theta)
    observed: correct

hypotheses:
  any_effect: {h0: delta == 0}
  positive: {h0: delta == 0, h1: delta > 0}
