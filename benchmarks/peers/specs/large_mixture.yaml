name: Guessers among five hundred subjects
description: Each subject either guesses or weighs the evidence, with a sensitivity from a group distribution.
data: large_mixture_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}

nodes:
  phi:
    dist: Uniform(0, 1)
  mu:
    dist: HalfNormal(sd=2)
  sigma:
    dist: HalfNormal(sd=1)
  z:
    description: 1 for a subject who weighs the evidence, 0 for one who guesses.
    plates: [subject]
    dist: Bernoulli(phi)
  sensitivity:
    plates: [subject]
    dist: Normal(mu, sd=sigma)
  evidence:
    plates: [trial]
    observed: true
  choice:
    plates: [trial]
    dist: Bernoulli(logistic(sensitivity * evidence) if z == 1 else 0.5)
    observed: true
