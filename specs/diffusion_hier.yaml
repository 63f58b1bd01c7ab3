name: Hierarchical diffusion model with a condition effect
description: >
  Evidence drifts to the correct bound or the wrong one. Each subject has a drift rate, a boundary separation and a
  non-decision time, and the easy condition's drift is above the hard one's by delta.
reference: >-
  Vandekerckhove, Tuerlinckx & Lee (2011), Hierarchical diffusion models for two-choice response times, Psychological
  Methods
data: data/diffusion_simulated.csv

plates:
  subject: {index: i}
  condition: {labels: [hard, easy], index: c}
  trial: {rows: true, within: [subject, condition], index: t}

nodes:
  mu_v:
    dist: Normal(1, sd=1)
  sigma_v:
    dist: HalfNormal(sd=0.5)
  mu_delta:
    dist: Normal(0, sd=1)
  sigma_delta:
    dist: HalfNormal(sd=0.5)
  mu_a:
    dist: Normal(0.4, sd=0.3)
  sigma_a:
    dist: HalfNormal(sd=0.3)
  mu_tau:
    dist: Normal(-1.2, sd=0.3)
  sigma_tau:
    dist: HalfNormal(sd=0.3)
  v:
    description: The drift rate midway between the conditions.
    plates: [subject]
    dist: Normal(mu_v, sd=sigma_v)
  delta:
    plates: [subject]
    dist: Normal(mu_delta, sd=sigma_delta)
  a:
    description: The separation of the bounds.
    plates: [subject]
    dist: LogNormal(mu_a, sd=sigma_a)
  tau:
    description: The non-decision time, in seconds.
    plates: [subject]
    dist: LogNormal(mu_tau, sd=sigma_tau)
  nu:
    plates: [subject, condition]
    deterministic: {hard: v - delta / 2, easy: v + delta / 2}
  y:
    description: Whether the response was correct. The diffusion generates it, with the time.
    plates: [trial]
    observed: correct
  rt:
    plates: [trial]
    dist: Wiener(drift=nu, boundary=a, bias=0.5, shift=tau, response=y)
    observed: true
