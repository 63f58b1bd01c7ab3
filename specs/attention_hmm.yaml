name: Attention as a hidden Markov chain
description: >
  On each trial a subject is engaged or lapsed, and tends to stay so. An engaged subject's accuracy rises with the
  stimulus's strength, and a lapsed one guesses.
reference: >-
  After Ashwood and others (2022), Mice alternate between discrete strategies during perceptual decision-making, Nature
  Neuroscience
data: data/attention_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}
  state: {labels: [engaged, lapsed], index: s}
  origin: {same_as: state, index: r}

nodes:
  mu:
    dist: Normal(1, sd=0.4)
  sigma:
    dist: HalfNormal(sd=0.3)
  beta:
    description: Sensitivity while engaged.
    plates: [subject]
    dist: LogNormal(mu, sd=sigma)
  rho:
    description: The chance of staying in a state.
    plates: [state]
    dist: Beta(18, 2)
  T:
    description: The chance of moving from one state to another.
    plates: [origin, state]
    deterministic: rho[origin] if origin == state else 1 - rho[origin]
  z:
    plates: [trial]
    dist: Categorical(T[origin=previous(z, over=trial, by=[subject], initial="engaged")], over=state)
  x:
    plates: [trial]
    observed: strength
  y:
    plates: [trial]
    dist: Bernoulli(logit=beta * x if z == "engaged" else 0)
    observed: correct
