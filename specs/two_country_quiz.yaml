name: The two-country quiz
description: >-
  People and questions each come from one of two countries, and accuracy depends on whether they match. Swapping the
  countries or the two rates changes nothing, so high and low are the rates to report.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 6.4
data: data/two_country_quiz_late.csv

plates:
  person: {index: i}
  question: {index: j}

nodes:
  alpha:
    dist: Beta(1, 1)
  beta:
    dist: Beta(1, 1)
  x:
    plates: [person]
    dist: Bernoulli(0.5)
  z:
    plates: [question]
    dist: Bernoulli(0.5)
  theta:
    plates: [person, question]
    deterministic: alpha if x == z else beta
  correct:
    label: k
    plates: [person, question]
    dist: Bernoulli(theta)
    observed: true
  high:
    deterministic: max(alpha, beta)
  low:
    deterministic: min(alpha, beta)
