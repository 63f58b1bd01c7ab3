# The peers compute no Bayes factor.
extends: ../../../specs/zeelenberg.yaml
remove: [positive]
