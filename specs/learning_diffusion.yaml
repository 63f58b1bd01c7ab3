name: Learning that drives a diffusion's drift
description: >
  Values are learned by the Rescorla-Wagner rule, and their difference sets the drift of a diffusion between the two arms.
  So choices get faster as well as better.
reference: >-
  Pedersen, Frank & Biele (2017), The drift diffusion model as the choice rule in reinforcement learning, Psychonomic
  Bulletin & Review
extends: rescorla_wagner.yaml
data: data/timed_bandit_simulated.csv

nodes:
  mu_a:
    dist: Normal(0.4, sd=0.3)
  sigma_a:
    dist: HalfNormal(sd=0.3)
  mu_tau:
    dist: Normal(-1.2, sd=0.3)
  sigma_tau:
    dist: HalfNormal(sd=0.3)
  beta:
    description: The drift rate for a unit of difference in value.
    plates: [subject]
    dist: LogNormal(mu_beta, sd=sigma_beta)
  a:
    description: The separation of the bounds.
    plates: [subject]
    dist: LogNormal(mu_a, sd=sigma_a)
  tau:
    description: The non-decision time, in seconds.
    plates: [subject]
    dist: LogNormal(mu_tau, sd=sigma_tau)
  nu:
    plates: [trial]
    deterministic: beta * (Q["right"] - Q["left"])
  c:
    description: The chosen arm. The diffusion generates it, with the time.
    plates: [trial]
    levels: arm
    observed: choice
  rt:
    plates: [trial]
    dist: Wiener(drift=nu, boundary=a, bias=0.5, shift=tau, response=c == "right")
    observed: true
