name: The kappa coefficient of agreement
description: How far a surrogate method of making yes-or-no decisions agrees with an objective one, beyond chance.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 5.2
data: data/kappa.csv

plates:
  study: {index: i}
  cell: {labels: [a, b, c, d], index: j}

nodes:
  alpha:
    description: How often the objective method says yes.
    plates: [study]
    dist: Beta(1, 1)
  beta:
    description: How often the surrogate agrees with a yes.
    plates: [study]
    dist: Beta(1, 1)
  gamma:
    description: How often the surrogate agrees with a no.
    plates: [study]
    dist: Beta(1, 1)
  pi:
    plates: [study, cell]
    deterministic:
      a: alpha * beta
      b: alpha * (1 - beta)
      c: (1 - alpha) * (1 - gamma)
      d: (1 - alpha) * gamma
  y:
    plates: [study, cell]
    dist: Multinomial(p=pi, over=cell)
    observed: count
  xi:
    description: The rate of agreement.
    plates: [study]
    deterministic: pi["a"] + pi["d"]
  psi:
    description: The rate of agreement by chance.
    plates: [study]
    deterministic: (pi["a"] + pi["b"]) * (pi["a"] + pi["c"]) + (pi["b"] + pi["d"]) * (pi["c"] + pi["d"])
  kappa:
    plates: [study]
    deterministic: (xi - psi) / (1 - psi)
