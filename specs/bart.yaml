name: Balloon analogue risk task
description: >
  A subject's propensity for risk and the probability of a burst set a target number of pumps. The probability of pumping
  again falls logistically around that target, more steeply for a more consistent subject.
reference: "van Ravenzwaaij, Dutilh & Wagenmakers (2011), Cognitive model decomposition of the BART: Assessment and application, Journal of Mathematical Psychology"
data: data/bart_simulated.csv

plates:
  subject: {index: i}
  balloon: {within: subject, index: j}
  opportunity: {within: balloon, index: k}

nodes:
  mu_gamma:
    dist: Normal(0, sd=1)
  sigma_gamma:
    dist: HalfNormal(sd=1)
  mu_beta:
    dist: Normal(0, sd=1)
  sigma_beta:
    dist: HalfNormal(sd=1)
  gamma:
    description: The propensity for risk.
    plates: [subject]
    dist: LogNormal(mu_gamma, sd=sigma_gamma)
  beta:
    description: Consistency.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  p:
    description: The probability that a pump bursts the balloon.
    observed: p_burst
  omega:
    description: The target number of pumps.
    plates: [subject]
    deterministic: -gamma / log(1 - p)
  d:
    description: Whether the subject pumped.
    plates: [opportunity]
    dist: Bernoulli(logit=beta * (omega - opportunity))
    observed: pumped
