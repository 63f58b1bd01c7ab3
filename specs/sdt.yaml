name: Signal detection theory
description: >-
  Discriminability and bias from counts of hits and false alarms, for three made-up cases and three groups in an odour
  recognition study. The priors make the hit and false alarm rates uniform.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 9.1
data:
  - data/sdt_examples.csv
  - file: data/lehrner_odours.csv
    rename: {group: case}

plates:
  case: {index: i}

nodes:
  d:
    description: Discriminability.
    plates: [case]
    dist: Normal(0, precision=0.5)
  c:
    description: Bias.
    plates: [case]
    dist: Normal(0, precision=2)
  h:
    plates: [case]
    deterministic: Phi(d / 2 - c)
  f:
    plates: [case]
    deterministic: Phi(-d / 2 - c)
  S:
    plates: [case]
    observed: signal_trials
  N:
    plates: [case]
    observed: noise_trials
  H:
    plates: [case]
    dist: Binomial(n=S, p=h)
    observed: hits
  F:
    plates: [case]
    dist: Binomial(n=N, p=f)
    observed: false_alarms
