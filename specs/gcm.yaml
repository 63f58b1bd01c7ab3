name: Generalized context model
description: >
  A stimulus is put in a category in proportion to its summed similarity to that category's exemplars. Similarity falls
  exponentially with a city-block distance, whose two dimensions each subject weights by attention.
reference: "Nosofsky (1986), Attention, similarity, and the identification-categorization relationship, Journal of Experimental Psychology: General"
data: data/gcm_simulated.csv

plates:
  subject: {index: k}
  stimulus: {index: i}
  exemplar: {same_as: stimulus, index: j}

nodes:
  c:
    description: The steepness of the generalization gradient.
    plates: [subject]
    dist: Uniform(0, 5)
  w:
    description: The attention paid to height.
    plates: [subject]
    dist: Beta(1, 1)
  x:
    plates: [stimulus]
    observed: height
  y:
    plates: [stimulus]
    observed: width
  a:
    description: Whether the stimulus belongs to category A.
    plates: [stimulus]
    observed: category == "A"
  s:
    description: The similarity of a stimulus to an exemplar.
    plates: [subject, stimulus, exemplar]
    deterministic: exp(-c * (w * abs(x - x[exemplar]) + (1 - w) * abs(y - y[exemplar])))
  theta:
    plates: [subject, stimulus]
    deterministic: sum(a[exemplar] * s, over=exemplar) / sum(s, over=exemplar)
  n:
    plates: [subject, stimulus]
    observed: trials
  r:
    plates: [subject, stimulus]
    dist: Binomial(n=n, p=theta)
    observed: chose_a
