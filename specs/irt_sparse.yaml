name: Two-parameter item response model
description: >
  Each person answers only some of the items, and the data have one row for each answer. The standard normal abilities
  fix the origin and unit of the scale.
reference: Birnbaum (1968), Some latent trait models and their use in inferring an examinee's ability, in Lord & Novick, Statistical Theories of Mental Test Scores
data: data/irt_sparse_simulated.csv

plates:
  person: {index: i}
  item: {index: j}
  answer: {rows: true, within: [person, item], index: k}

nodes:
  mu_a:
    dist: Normal(0, sd=1)
  sigma_a:
    dist: HalfNormal(sd=0.5)
  mu_b:
    dist: Normal(0, sd=2)
  sigma_b:
    dist: HalfNormal(sd=2)
  a:
    description: Discrimination.
    plates: [item]
    dist: LogNormal(mu_a, sd=sigma_a)
  b:
    description: Difficulty.
    plates: [item]
    dist: Normal(mu_b, sd=sigma_b)
  theta:
    description: Ability.
    plates: [person]
    dist: Normal(0, sd=1)
  y:
    plates: [answer]
    dist: Bernoulli(logit=a * (theta - b))
    observed: correct
