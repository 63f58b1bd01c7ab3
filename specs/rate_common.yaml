name: A common rate
description: One rate of success lies behind several counts.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 3.2
data:
  values: {k: [14, 16], n: [20, 20]}

plates:
  group: {rows: true, index: i, inputs: [n]}

nodes:
  theta:
    dist: Beta(1, 1)
  k:
    plates: [group]
    dist: Binomial(n=n, p=theta)
    observed: true
