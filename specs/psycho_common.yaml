name: One psychophysical function for both modalities
description: A subject's auditory and visual judgements have a common cause, with the same shift and the same scale.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Common-cause model"
extends: psycho_logistic.yaml
remove: [bias]

nodes:
  alpha:
    description: The shift, in milliseconds.
    plates: [subject]
    dist: Normal(0, sd=50)
  beta:
    description: The scale, in milliseconds.
    plates: [subject]
    dist: HalfNormal(sd=100)
