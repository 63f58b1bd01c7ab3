name: Inferring a rate
description: The chance of answering a question correctly, after 9 correct answers out of 10.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, chapter 1
data:
  values: {k: 9, n: 10}

nodes:
  theta:
    dist: Beta(1, 1)
  n:
    observed: true
  k:
    dist: Binomial(n=n, p=theta)
    observed: true
