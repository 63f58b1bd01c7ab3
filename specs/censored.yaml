name: Censored exam scores
description: >-
  Cha Sa-soon passed her driving theory exam at the 950th attempt. Of the failed attempts, only the range of the
  scores is known.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 5.4
data: data/cha_sa_soon.csv

plates:
  attempt: {index: i, inputs: [lower, upper]}

nodes:
  theta:
    dist: Uniform(0.25, 1)
  n:
    observed: questions
  y:
    plates: [attempt]
    dist: Binomial(n=n, p=theta)
    observed: score
    censored: {when: missing(y), at_least: lower, at_most: upper}
