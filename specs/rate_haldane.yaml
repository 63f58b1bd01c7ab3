name: A rate with a near-Haldane prior
description: The prior puts almost all its mass next to 0 and 1. One success and one failure make it almost flat.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 3.4
extends: rate.yaml
data:
  values: {k: 1, n: 2}

nodes:
  theta:
    dist: Beta(0.01, 0.01)
