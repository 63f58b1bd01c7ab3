name: A psychophysical function with contaminant trials
description: On a share phi of the visual trials, the subject ignores the stimulus and answers "longer" at the rate psi.
reference: >-
  Lee, slides on Bayesian methods in cognitive modeling (chapter and code at osf.io/zur8m),
  "Contaminant model"
extends: psycho_logistic.yaml
remove: [bias]
data:
  file: data/durations_simulated.csv
  where: modality == "visual"

nodes:
  phi:
    plates: [subject, modality]
    dist: Uniform(0, 1)
  psi:
    plates: [subject, modality]
    dist: Uniform(0, 1)
  z:
    description: 1 for a contaminant trial.
    plates: [trial]
    dist: Bernoulli(phi)
  theta:
    plates: [trial]
    deterministic: psi if z == 1 else logistic((x - s - alpha) / beta)

hypotheses:
  contaminants: {h0: phi == 0}
