name: Memory retention with full individual differences
description: Each subject has an unrelated retention curve, so nothing is learnt about the subject who has no data.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 8.2
extends: retention_pooled.yaml

nodes:
  alpha:
    description: The rate of decay.
    plates: [subject]
    dist: Uniform(0, 1)
  beta:
    description: The baseline that is never forgotten.
    plates: [subject]
    dist: Uniform(0, 1)
  theta:
    plates: [subject, lag]
    deterministic: min(1, exp(-alpha * t) + beta)
