name: Take the best with an unknown search order
description: The order in which the cues are searched is inferred from the choices, under a uniform prior.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 11.2
extends: ttb.yaml
remove: [validity]

nodes:
  position:
    description: The cue's place in the search order; 1 is searched first.
    label: s
    plates: [cue]
    dist: Permutation(over=cue)
