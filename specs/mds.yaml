name: City-block multidimensional scaling
description: >-
  Stimuli are points in a plane, and their similarity decays with the city-block distance between them. The distances
  are identified, but the coordinates can shift and reflect.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 10.1
data: data/size_angle_simulated.csv

plates:
  stimulus: {column: stimulus_a, index: i}
  other: {same_as: stimulus, column: stimulus_b, index: j}
  dimension: {size: 2, index: x}
  subject: {index: k}
  judgement: {rows: true, within: subject, index: t}

nodes:
  p:
    plates: [stimulus, dimension]
    dist: Uniform(-5, 5)
  d:
    plates: [stimulus, other]
    deterministic: sum(abs(p - p[other]), over=dimension)
  sigma:
    dist: Uniform(0, 0.5)
  first:
    label: a
    plates: [judgement]
    observed: stimulus_a
    levels: stimulus
  second:
    label: b
    plates: [judgement]
    observed: stimulus_b
    levels: other
  s:
    plates: [judgement]
    dist: Normal(exp(-d[stimulus=first, other=second]), sd=sigma)
    truncated: {lower: 0, upper: 1}
    observed: similarity
