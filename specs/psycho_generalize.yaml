name: Prediction and generalisation from a psychophysical function
description: >-
  The common-cause model sees only the first 60 auditory trials. It predicts the other auditory trials and generalises
  to all the visual ones.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Prediction and generalization"
extends: psycho_common.yaml

nodes:
  y:
    plates: [trial]
    dist: Bernoulli(theta)
    observed: longer if column("trial") <= 60 and modality == "auditory" else NA
