name: Hierarchical signal detection theory with parameter expansion
description: >-
  Each subject's offset from the group mean is scaled by a further parameter. That changes the prior on the group
  standard deviations, so the posterior is not that of sdt_hier.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 9.3
extends: sdt_hier.yaml

nodes:
  xi_d:
    plates: [condition]
    dist: Uniform(0, 1)
  lambda_d:
    plates: [condition]
    dist: Gamma(0.1, rate=0.1)
  sigma_d:
    plates: [condition]
    deterministic: xi_d / sqrt(lambda_d)
  xi_c:
    plates: [condition]
    dist: Uniform(0, 1)
  lambda_c:
    plates: [condition]
    dist: Gamma(0.1, rate=0.1)
  sigma_c:
    plates: [condition]
    deterministic: xi_c / sqrt(lambda_c)
  delta_d:
    label: \delta^{d}
    plates: [subject]
    dist: Normal(0, precision=lambda_d)
  delta_c:
    label: \delta^{c}
    plates: [subject]
    dist: Normal(0, precision=lambda_c)
  d:
    description: Discriminability.
    plates: [subject]
    deterministic: mu_d + xi_d * delta_d
  c:
    description: Bias.
    plates: [subject]
    deterministic: mu_c + xi_c * delta_c
