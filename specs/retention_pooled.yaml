name: Memory retention with no individual differences
description: Recall decays exponentially towards a baseline, along one curve for everyone.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 8.1
data: data/retention.csv

plates:
  subject: {index: i}
  lag: {column: time, index: j}

nodes:
  alpha:
    description: The rate of decay.
    dist: Uniform(0, 1)
  beta:
    description: The baseline that is never forgotten.
    dist: Uniform(0, 1)
  t:
    plates: [lag]
    observed: time
  theta:
    plates: [lag]
    deterministic: min(1, exp(-alpha * t) + beta)
  n:
    observed: items
  recalled:
    label: k
    plates: [subject, lag]
    dist: Binomial(n=n, p=theta)
    observed: true
