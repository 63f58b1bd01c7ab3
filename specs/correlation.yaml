name: Pearson correlation
description: Response time and IQ are jointly Gaussian, which gives their correlation a full posterior.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 5.1
data: data/correlation_simulated.csv

plates:
  person: {index: i}
  variable: {labels: [response_time, iq], index: v}

nodes:
  mu:
    plates: [variable]
    dist: Normal(0, precision=0.001)
  lambda:
    plates: [variable]
    dist: Gamma(0.001, rate=0.001)
  sigma:
    plates: [variable]
    deterministic: 1 / sqrt(lambda)
  r:
    dist: Uniform(-1, 1)
  x:
    plates: [person, variable]
    dist: MvNormal(mu, sd=sigma, corr=r, over=variable)
    observed: {response_time: response_time, iq: iq}
