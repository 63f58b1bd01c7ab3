name: A logistic psychophysical function with vague priors on shift and scale
description: >-
  Vague priors are not neutral. These predict mostly shallow functions, and half of them fall as the stimulus gets
  longer.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Alternative models"
extends: psycho_logistic.yaml

nodes:
  alpha:
    plates: [subject, modality]
    dist: Normal(0, precision=0.000001)
  beta:
    plates: [subject, modality]
    dist: Normal(0, precision=0.000001)
