name: Testing a rate against chance
description: The Bayes factor for whether 9 correct answers out of 10 are more than guessing.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 14.1
extends: rate.yaml

hypotheses:
  not_chance: {h0: theta == 0.5}
