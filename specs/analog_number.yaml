name: Analog number representations in the give-N task
description: >-
  A child represents the number asked for with noise that grows in proportion to it, and combines that with a base
  rate of giving each number.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 12.2
extends: knower_level.yaml
remove: [level, v, z, m]

nodes:
  sigma:
    description: The coefficient of variation.
    plates: [child]
    dist: Uniform(0, 10)
  updated:
    label: \pi'
    plates: [child, question, number]
    deterministic: normalize(base * exp(-(number - question)^2 / (2 * (sigma * question)^2)), over=number)
  g:
    plates: [trial]
    dist: Categorical(updated, over=number)
    observed: given
