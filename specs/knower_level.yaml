name: Knower levels in the give-N task
description: >-
  A child knows the number words up to some level, or all of them (HN). Asking for a number shifts the base rate of
  giving each number towards it if it is known, and away from the other known numbers.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 12.1
data: data/give_n_simulated.csv

plates:
  child: {index: i}
  question: {column: asked, index: j}
  trial: {rows: true, within: [child, question], index: t}
  number: {size: 15, index: k}
  level: {labels: [0, 1, 2, 3, 4, HN], index: l}

nodes:
  raw:
    label: u
    plates: [number]
    dist: Uniform(0, 1)
  base:
    label: \pi
    plates: [number]
    deterministic: normalize(raw, over=number)
  v:
    description: How strongly a request changes the base rate.
    dist: Uniform(1, 1000)
  z:
    plates: [child]
    dist: Categorical(over=level)
  m:
    description: The largest number known at each level.
    plates: [level]
    deterministic: {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, HN: 15}
  updated:
    label: \pi'
    plates: [level, question, number]
    deterministic: normalize(base * (1 if number > m else (v if number == question else 1 / v)), over=number)
  g:
    plates: [trial]
    dist: Categorical(updated[z], over=number)
    observed: given
