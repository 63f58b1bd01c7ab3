name: A mean and a standard deviation
description: Independent observations from one Gaussian whose mean and spread are both unknown.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 4.1
data: data/gaussian_simulated.csv

plates:
  observation: {index: i}

nodes:
  mu:
    dist: Normal(0, precision=0.001)
  sigma:
    dist: Uniform(0, 10)
  x:
    plates: [observation]
    dist: Normal(mu, sd=sigma)
    observed: true
