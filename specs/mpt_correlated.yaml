name: Latent-trait pair-clustering model
description: >
  A multinomial processing tree for the free recall of word pairs. A pair is stored as a cluster with probability c and
  then retrieved with probability r; otherwise each word is recalled with probability u. A subject's three probabilities
  are correlated on the probit scale.
reference: "Klauer (2010), Hierarchical multinomial processing tree models: A latent-trait approach, Psychometrika"
data: data/mpt_correlated_simulated.csv

plates:
  subject: {index: i}
  process: {labels: [c, r, u], index: p}
  other: {same_as: process, index: q}
  outcome: {labels: [adjacent, apart, one, neither], index: j}

nodes:
  mu:
    plates: [process]
    dist: Normal(0, sd=1)
  sigma:
    plates: [process]
    dist: HalfNormal(sd=1)
  Omega:
    description: The correlations between the traits.
    plates: [process, other]
    dist: LKJ(2, over=[process, other])
  eta:
    description: The latent traits.
    plates: [subject, process]
    dist: MvNormal(mu, sd=sigma, corr=Omega, over=process)
  c:
    description: The probability of storing a pair as a cluster.
    plates: [subject]
    deterministic: Phi(eta["c"])
  r:
    description: The probability of retrieving a cluster.
    plates: [subject]
    deterministic: Phi(eta["r"])
  u:
    description: The probability of recalling an unclustered word.
    plates: [subject]
    deterministic: Phi(eta["u"])
  theta:
    plates: [subject, outcome]
    deterministic:
      adjacent: c * r
      apart: (1 - c) * u^2
      one: 2 * (1 - c) * u * (1 - u)
      neither: c * (1 - r) + (1 - c) * (1 - u)^2
  k:
    plates: [subject, outcome]
    dist: Multinomial(p=theta, over=outcome)
    observed: {adjacent: adjacent, apart: apart, one: one, neither: neither}
