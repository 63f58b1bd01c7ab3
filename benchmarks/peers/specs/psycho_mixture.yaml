# The peers compute no Bayes factor.
extends: ../../../specs/psycho_mixture.yaml
remove: [cauchy]
