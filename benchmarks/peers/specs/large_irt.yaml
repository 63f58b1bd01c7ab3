name: Two-parameter item response theory on a sparse crossing
description: Each of 5,000 people answers a few of 500 items.
data: large_irt_simulated.csv

plates:
  person: {index: i}
  item: {index: j}
  answer: {rows: true, within: [person, item], index: t}

nodes:
  mu_difficulty:
    dist: Normal(0, sd=2)
  sigma_difficulty:
    dist: HalfNormal(sd=2)
  sigma_discrimination:
    dist: HalfNormal(sd=1)
  ability:
    plates: [person]
    dist: Normal(0, sd=1)
  difficulty:
    plates: [item]
    dist: Normal(mu_difficulty, sd=sigma_difficulty)
  discrimination:
    plates: [item]
    dist: LogNormal(0, sd=sigma_discrimination)
  correct:
    plates: [answer]
    dist: Bernoulli(logit=discrimination * (ability - difficulty))
    observed: true
