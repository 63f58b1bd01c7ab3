# The peers compute no Bayes factor.
extends: ../../../specs/psycho_contaminant.yaml
remove: [contaminants]
