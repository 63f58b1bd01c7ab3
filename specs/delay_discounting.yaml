name: Hyperbolic delay discounting
description: >
  A delayed reward is worth its amount divided by 1 + k times the delay in days. Subjects choose between it and a smaller
  reward now.
reference: Mazur (1987), An adjusting procedure for studying delayed reinforcement, in Quantitative Analyses of Behavior 5
data: data/discounting_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}

nodes:
  mu_k:
    dist: Normal(-4, sd=1)
  sigma_k:
    dist: HalfNormal(sd=1)
  mu_beta:
    dist: Normal(-1.5, sd=0.5)
  sigma_beta:
    dist: HalfNormal(sd=0.5)
  k:
    description: The discount rate, per day.
    plates: [subject]
    dist: LogNormal(mu_k, sd=sigma_k)
  beta:
    description: The sensitivity to a difference in value.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  S: {plates: [trial], observed: amount_now}
  A: {plates: [trial], observed: amount_later}
  D: {plates: [trial], observed: delay}
  V:
    description: The present value of the delayed reward.
    plates: [trial]
    deterministic: A / (1 + k * D)
  y:
    plates: [trial]
    dist: Bernoulli(logit=beta * (V - S))
    observed: chose_later
