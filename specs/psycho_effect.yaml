name: The effect of modality on a psychophysical function
description: Tests, for each subject, whether the shift and the scale differ between auditory and visual stimuli.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Effect of visual and auditory stimuli on shift and scale"
extends: psycho_common.yaml

nodes:
  delta_alpha:
    plates: [subject]
    dist: Normal(0, sd=20)
  delta_beta:
    plates: [subject]
    dist: Normal(0, sd=40)
  side:
    label: h
    plates: [modality]
    deterministic: {auditory: 0.5, visual: -0.5}
  theta:
    plates: [trial]
    deterministic: logistic((x - s - alpha - side * delta_alpha) / (beta + side * delta_beta))

hypotheses:
  any_effect: {h0: delta_alpha == 0 and delta_beta == 0}
