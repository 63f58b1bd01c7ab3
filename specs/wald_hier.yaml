name: Hierarchical shifted Wald response times
description: Each subject's drift rate, boundary and non-decision time come from group distributions.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 17.3
data: data/lexical_decision_simulated.csv

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: j}

nodes:
  mu_v:
    dist: Uniform(0, 10)
  sigma_v:
    dist: Uniform(0, 5)
  mu_a:
    dist: Uniform(0, 10)
  sigma_a:
    dist: Uniform(0, 5)
  mu_ter:
    dist: Uniform(0, 1)
  sigma_ter:
    dist: Uniform(0, 1)
  v:
    description: The drift rate.
    plates: [subject]
    dist: Normal(mu_v, sd=sigma_v)
    truncated: {lower: 0}
  a:
    description: The boundary.
    plates: [subject]
    dist: Normal(mu_a, sd=sigma_a)
    truncated: {lower: 0}
  ter:
    description: The non-decision time, in seconds.
    label: T^{er}
    plates: [subject]
    dist: Normal(mu_ter, sd=sigma_ter)
    truncated: {lower: 0}
  rt:
    plates: [trial]
    dist: ShiftedWald(drift=v, boundary=a, shift=ter)
    observed: true
