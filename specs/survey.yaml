name: Survey returns
description: >-
  Five distributors each handed out the same unknown number of surveys. That number and the rate of return trade off
  in the joint posterior.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 3.5
data: data/survey.csv

plates:
  distributor: {index: i}

nodes:
  theta:
    dist: Beta(1, 1)
  n:
    dist: DiscreteUniform(1, 500)
  k:
    plates: [distributor]
    dist: Binomial(n=n, p=theta)
    observed: returned
