name: The difference between two rates
description: Two processes each have their own rate of success, and the question is how far apart the rates are.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 3.1
data:
  values: {group: [1, 2], k: [5, 7], n: [10, 10]}

plates:
  group: {index: i, inputs: [n]}

nodes:
  theta:
    plates: [group]
    dist: Beta(1, 1)
  k:
    plates: [group]
    dist: Binomial(n=n, p=theta)
    observed: true
  delta:
    deterministic: theta[1] - theta[2]
