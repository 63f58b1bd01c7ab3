name: A Cauchy psychophysical function
description: The Cauchy function has heavier tails than the logistic, so it expects more errors on easy trials.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Two psychophysical functions"
extends: psycho_logistic.yaml

nodes:
  theta:
    plates: [trial]
    deterministic: 0.5 + arctan((x - s - alpha) / beta) / PI
