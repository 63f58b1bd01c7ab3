name: A hierarchical extension of SIMPLE
description: >-
  All conditions share their parameters, and the threshold falls with the length of the list. That lets the model
  predict conditions that were never run.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 13.2
extends: simple.yaml
data: [data/free_recall_simulated.csv, data/free_recall_new_lists_simulated.csv]

nodes:
  c:
    description: Distinctiveness.
    dist: Uniform(0, 100)
  s:
    description: The steepness of the retrieval threshold.
    dist: Uniform(0, 100)
  a1:
    label: a_1
    dist: Uniform(-1, 0)
  a2:
    label: a_2
    dist: Uniform(0, 1)
  W:
    plates: [condition]
    observed: list_length
  t:
    description: The retrieval threshold.
    plates: [condition]
    deterministic: max(0, min(1, a1 * W + a2))
