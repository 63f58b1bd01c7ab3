name: Prospect theory for mixed gambles
description: >
  Subjects choose between a sure amount and an even chance of a gain or a loss. Utility is a power of the amount, and a
  loss weighs lambda times as much as a gain.
reference: >-
  Sokol-Hessner and others (2009), Thinking like a trader selectively reduces individuals' loss aversion, PNAS
data: data/gambles_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}

nodes:
  mu_rho:
    dist: Normal(-0.2, sd=0.2)
  sigma_rho:
    dist: HalfNormal(sd=0.2)
  mu_lambda:
    dist: Normal(0.4, sd=0.4)
  sigma_lambda:
    dist: HalfNormal(sd=0.4)
  mu_beta:
    dist: Normal(0, sd=0.5)
  sigma_beta:
    dist: HalfNormal(sd=0.5)
  rho:
    description: The curvature of utility; below 1 is averse to risk in gains.
    plates: [subject]
    dist: LogNormal(mu_rho, sd=sigma_rho)
  lambda:
    description: Loss aversion.
    plates: [subject]
    dist: LogNormal(mu_lambda, sd=sigma_lambda)
  beta:
    description: The sensitivity to a difference in utility.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  G: {plates: [trial], observed: gain}
  L: {plates: [trial], observed: loss}
  S: {plates: [trial], observed: sure}
  U:
    description: The gamble's expected utility.
    plates: [trial]
    deterministic: (G^rho - lambda * L^rho) / 2
  y:
    plates: [trial]
    dist: Bernoulli(logit=beta * (U - S^rho))
    observed: gambled
