name: A logistic psychophysical function with vague priors on shift and slope
description: With beta as a slope in place of a scale, the same vague priors predict almost nothing but step functions.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Alternative models"
extends: psycho_vague_scale.yaml

nodes:
  theta:
    plates: [trial]
    deterministic: logistic(beta * (x - s - alpha))
