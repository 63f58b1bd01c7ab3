name: The conjunction fallacy as a weighted average
description: >-
  People judge the probability of "A and B" by averaging the probabilities of A and of B. Each person's weight comes
  from a group distribution on the probit scale.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 7.1
data: data/conjunction_simulated.csv

plates:
  subject: {index: i}
  item: {index: j}

nodes:
  mu_phi:
    dist: Normal(0, sd=1)
  sigma_phi:
    dist: Uniform(0, 10)
  mu:
    deterministic: Phi(mu_phi)
  phi:
    plates: [subject]
    dist: Normal(mu_phi, sd=sigma_phi)
  beta:
    plates: [subject]
    deterministic: Phi(phi)
  p_a:
    label: P^{A}
    plates: [subject, item]
    observed: true
  p_b:
    label: P^{B}
    plates: [subject, item]
    observed: true
  p_ab:
    label: P^{AB}
    plates: [subject, item]
    dist: Normal(beta * p_a + (1 - beta) * p_b, precision=1000)
    observed: true
