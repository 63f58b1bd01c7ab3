name: The seven scientists
description: Seven scientists of very different skill each measure the same quantity once.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 4.2
data: data/seven_scientists.csv

plates:
  scientist: {index: i}

nodes:
  mu:
    dist: Normal(0, precision=0.001)
  lambda:
    plates: [scientist]
    dist: Gamma(0.001, rate=0.001)
  sigma:
    plates: [scientist]
    deterministic: 1 / sqrt(lambda)
  x:
    plates: [scientist]
    dist: Normal(mu, precision=lambda)
    observed: measurement
