name: A psychophysical function with a sequential dependency
description: The previous response moves the chance of answering "longer" by epsilon, which is positive for alternating.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Sensitivity to a form of sequential dependency"
extends: psycho_logistic.yaml
remove: [bias]

nodes:
  epsilon:
    plates: [subject, modality]
    dist: Normal(0, precision=100)
  u:
    description: 1 for a response of "shorter", -1 for "longer" and 0 for none.
    plates: [trial]
    observed: 0 if missing(longer) else 1 - 2 * longer
  eta:
    plates: [trial]
    deterministic: >-
      logistic((x - s - alpha) / beta)
      + epsilon * previous(u, over=trial, by=[subject, modality], initial=0)
  theta:
    plates: [trial]
    # Adding epsilon can take eta outside the range of a probability.
    deterministic: min(max(eta, 1e-6), 1 - 1e-6)

hypotheses:
  dependency: {h0: epsilon == 0}
