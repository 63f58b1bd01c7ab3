name: A logistic psychophysical function
description: >-
  The chance of calling a stimulus longer than the standard rises logistically with its duration. Each subject has a
  shift and a scale for each modality.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Graphical model for inference" and "Model testing"
data: data/durations_simulated.csv

plates:
  subject: {index: i}
  modality: {index: m}
  trial: {rows: true, within: [subject, modality], index: t}

nodes:
  alpha:
    description: The shift, in milliseconds.
    plates: [subject, modality]
    dist: Normal(0, sd=50)
  beta:
    description: The scale, in milliseconds.
    plates: [subject, modality]
    dist: HalfNormal(sd=100)
  s:
    observed: standard
  x:
    plates: [trial]
    observed: stimulus
  theta:
    plates: [trial]
    deterministic: logistic((x - s - alpha) / beta)
  y:
    plates: [trial]
    dist: Bernoulli(theta)
    observed: longer

hypotheses:
  bias: {h0: alpha == 0}
