name: Equality of two proportions
description: Tests whether young people who took a virginity pledge differ from the rest in using a condom at first sex.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 16.1
data: data/pledgers.csv

plates:
  group: {index: i}

nodes:
  theta:
    plates: [group]
    dist: Beta(1, 1)
  n:
    plates: [group]
    observed: respondents
  s:
    plates: [group]
    dist: Binomial(n=n, p=theta)
    observed: used_condom
  delta:
    deterministic: theta["pledger"] - theta["nonpledger"]

hypotheses:
  any_effect: {h0: delta == 0}
  negative: {h0: delta == 0, h1: delta < 0}
  positive: {h0: delta == 0, h1: delta > 0}
