name: Repeated measurement of IQ
description: Each person has their own IQ, and every test measures it with the same error.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 4.3
data: data/iq.csv

plates:
  person: {index: i}
  test: {index: j}

nodes:
  mu:
    plates: [person]
    dist: Uniform(0, 300)
  sigma:
    dist: Uniform(0, 100)
  x:
    plates: [person, test]
    dist: Normal(mu, sd=sigma)
    observed: score
