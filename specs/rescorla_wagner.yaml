name: Rescorla-Wagner learning in a two-armed bandit
description: >
  The value of the chosen arm moves towards the reward by a share of the error, and choices follow the values through a
  softmax. Rewards have a distribution too, so that a simulation can pay the simulated choices.
reference: Rescorla & Wagner (1972), A theory of Pavlovian conditioning, in Classical Conditioning II
data: data/bandit_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}
  arm: {labels: [left, right], index: k}

nodes:
  mu_alpha:
    dist: Normal(-0.5, sd=0.5)
  sigma_alpha:
    dist: HalfNormal(sd=0.5)
  mu_beta:
    dist: Normal(1, sd=0.5)
  sigma_beta:
    dist: HalfNormal(sd=0.5)
  probit_alpha:
    label: \alpha'
    plates: [subject]
    dist: Normal(mu_alpha, sd=sigma_alpha)
  alpha:
    description: The learning rate.
    plates: [subject]
    deterministic: Phi(probit_alpha)
  beta:
    description: The inverse temperature.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  Q:
    description: The value of each arm before the choice.
    plates: [trial, arm]
    deterministic: previous(Q + alpha * (c == arm) * (r - Q), over=trial, by=[subject], initial=0.5)
  c:
    plates: [trial]
    dist: Categorical(logits=beta * Q, over=arm)
    observed: choice
  p:
    description: The chance that an arm pays.
    plates: [trial, arm]
    observed: {left: p_left, right: p_right}
  r:
    plates: [trial]
    dist: Bernoulli(p[c])
    observed: reward
