name: Multidimensional scaling with individual differences
description: >-
  People with normal and with deficient colour vision place colours in different spaces. The group is known for some
  subjects and inferred for the rest.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 10.2
data: data/colours_simulated.csv

plates:
  group: {labels: [normal, deficient], index: g}
  colour: {column: colour_a, index: i}
  other: {same_as: colour, column: colour_b, index: j}
  dimension: {size: 2, index: x}
  subject: {index: k}
  judgement: {rows: true, within: subject, index: t}

nodes:
  p:
    plates: [group, colour, dimension]
    dist: Uniform(-5, 5)
  d:
    plates: [group, colour, other]
    deterministic: sum(abs(p - p[other])^1.8, over=dimension)^(1 / 1.8)
  sigma:
    dist: Uniform(0, 0.5)
  phi:
    description: The prior probability of deficient vision, which is 0 or 1 where the group is known.
    plates: [subject]
    observed: 0.5 if missing(known_group) else known_group == "deficient"
  z:
    plates: [subject]
    dist: Bernoulli(phi)
  first:
    label: a
    plates: [judgement]
    observed: colour_a
    levels: colour
  second:
    label: b
    plates: [judgement]
    observed: colour_b
    levels: other
  mu:
    plates: [group, judgement]
    deterministic: exp(-d[colour=first, other=second])
  s:
    plates: [judgement]
    dist: Normal(mu["deficient"] if z == 1 else mu["normal"], sd=sigma)
    truncated: {lower: 0, upper: 1}
    observed: similarity
