name: Exam scores
description: Each person either guesses on a true-or-false exam or belongs to a group that shares one better rate.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 6.1
data: data/exams.csv

plates:
  person: {index: i}

nodes:
  phi:
    dist: Uniform(0.5, 1)
  z:
    description: 1 for a person who knows the material, 0 for one who guesses.
    plates: [person]
    dist: Bernoulli(0.5)
  theta:
    plates: [person]
    deterministic: phi if z == 1 else 0.5
  n:
    observed: questions
  k:
    plates: [person]
    dist: Binomial(n=n, p=theta)
    observed: correct
