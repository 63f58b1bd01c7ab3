name: The SIMPLE model of free recall
description: >-
  Items are remembered by their age on a logarithmic scale, and are recalled when they stand out from the rest of
  their list. Each condition has its own parameters.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 13.1
data: data/free_recall_simulated.csv

plates:
  condition: {index: x}
  position: {within: condition, index: i}
  other: {same_as: position, index: j}

nodes:
  c:
    description: Distinctiveness.
    plates: [condition]
    dist: Uniform(0, 100)
  s:
    description: The steepness of the retrieval threshold.
    plates: [condition]
    dist: Uniform(0, 100)
  t:
    description: The retrieval threshold.
    plates: [condition]
    dist: Uniform(0, 1)
  T:
    plates: [position]
    observed: retention_time
  eta:
    description: Similarity.
    plates: [position, other]
    deterministic: exp(-c * abs(log(T) - log(T[other])))
  d:
    description: Discriminability.
    plates: [position, other]
    deterministic: normalize(eta, over=other)
  r:
    description: The probability of retrieval.
    plates: [position, other]
    deterministic: logistic(s * (d - t))
  theta:
    plates: [position]
    deterministic: min(1, sum(r, over=other))
  n:
    plates: [condition]
    observed: trials
  k:
    plates: [position]
    dist: Binomial(n=n, p=theta)
    observed: recalled
