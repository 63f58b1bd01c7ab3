name: A latent mixture of logistic and Cauchy functions
description: Each subject uses one of the two psychophysical functions on the visual trials, with phi as the base rate.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Latent mixture logistic and Cauchy model"
data:
  file: data/durations_simulated.csv
  where: modality == "visual"

plates:
  subject: {index: i}
  trial: {rows: true, within: subject, index: t}

nodes:
  alpha_l:
    label: \alpha^{l}
    plates: [subject]
    dist: Normal(0, sd=50)
  beta_l:
    label: \beta^{l}
    plates: [subject]
    dist: HalfNormal(sd=100)
  alpha_c:
    label: \alpha^{c}
    plates: [subject]
    dist: Normal(0, sd=50)
  beta_c:
    label: \beta^{c}
    plates: [subject]
    dist: HalfNormal(sd=100)
  phi:
    dist: Uniform(0, 1)
  z:
    description: 1 for the Cauchy function, 0 for the logistic.
    plates: [subject]
    dist: Bernoulli(phi)
  s:
    observed: standard
  x:
    plates: [trial]
    observed: stimulus
  theta_l:
    label: \theta^{l}
    plates: [trial]
    deterministic: logistic((x - s - alpha_l) / beta_l)
  theta_c:
    label: \theta^{c}
    plates: [trial]
    deterministic: 0.5 + arctan((x - s - alpha_c) / beta_c) / PI
  y:
    plates: [trial]
    dist: Bernoulli(theta_c if z == 1 else theta_l)
    observed: longer

hypotheses:
  cauchy: {h0: z == 0, h1: z == 1}
