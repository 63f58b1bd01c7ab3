name: Twenty questions
description: >-
  An answer is correct when the person was listening and the question is easy enough. Three answers are missing and
  get a posterior.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 6.3
data: data/twenty_questions_missing.csv

plates:
  person: {index: i}
  question: {index: j}

nodes:
  p:
    plates: [person]
    dist: Beta(1, 1)
  q:
    plates: [question]
    dist: Beta(1, 1)
  theta:
    plates: [person, question]
    deterministic: p * q
  correct:
    label: k
    plates: [person, question]
    dist: Bernoulli(theta)
    observed: true
