name: Prior and posterior prediction
description: >-
  A common rate for four counts. Every run saves the prior and posterior predictions of k, so they need no nodes of
  their own.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 3.3
extends: rate_common.yaml
data:
  values: {k: [3, 1, 4, 5], n: 10}
