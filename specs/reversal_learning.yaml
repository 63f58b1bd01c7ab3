name: Reversal learning with separate rates for gains and losses
description: >
  The better arm changes every 25 trials. A gain and a loss move the chosen arm's value at rates of their own, so that a
  subject can be quicker to learn from one than from the other.
reference: >-
  den Ouden and others (2013), Dissociable effects of dopamine and serotonin on reversal learning, Neuron
data: data/reversal_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}
  arm: {labels: [left, right], index: k}
  outcome: {labels: [gain, loss], index: o}

nodes:
  mu_alpha:
    plates: [outcome]
    dist: Normal(0, sd=0.5)
  sigma_alpha:
    plates: [outcome]
    dist: HalfNormal(sd=0.5)
  mu_beta:
    dist: Normal(0.5, sd=0.5)
  sigma_beta:
    dist: HalfNormal(sd=0.5)
  probit_alpha:
    label: \alpha'
    plates: [subject, outcome]
    dist: Normal(mu_alpha, sd=sigma_alpha)
  alpha:
    description: The learning rates.
    plates: [subject, outcome]
    deterministic: Phi(probit_alpha)
  beta:
    description: The inverse temperature.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  Delta:
    description: What the outcome teaches about the chosen arm.
    plates: [trial]
    deterministic: alpha["gain"] * (1 - Q[c]) if w else alpha["loss"] * (-1 - Q[c])
  Q:
    description: The value of each arm before the choice.
    plates: [trial, arm]
    deterministic: previous(Q + (c == arm) * Delta, over=trial, by=[subject], initial=0)
  c:
    plates: [trial]
    dist: Categorical(logits=beta * Q, over=arm)
    observed: choice
  b:
    description: The better arm.
    plates: [trial]
    levels: arm
    observed: better
  w:
    description: Whether the choice won.
    plates: [trial]
    dist: Bernoulli(0.8 if c == b else 0.2)
    observed: won
