name: Take the best with a fixed search order
description: >-
  To say which of two cities is larger, people search the cues from the most valid down and go by the first that
  differs. They follow that cue with probability gamma, and guess when no cue differs.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 11.1
data: [data/cities_simulated.csv, data/city_pairs_simulated.csv]

plates:
  city: {index: i, inputs: [population]}
  cue: {index: j}
  pair: {index: q}

nodes:
  c:
    plates: [city, cue]
    observed: present
  first:
    label: a
    plates: [pair]
    observed: true
    levels: city
  second:
    label: b
    plates: [pair]
    observed: true
    levels: city
  larger:
    description: 1 if the first city is the larger, -1 if the second is.
    plates: [pair]
    deterministic: sign(population[first] - population[second])
  difference:
    label: \Delta
    plates: [pair, cue]
    deterministic: c[first] - c[second]
  validity:
    label: v
    plates: [cue]
    deterministic: sum(difference * larger > 0, over=pair) / sum(difference != 0, over=pair)
  position:
    description: The cue's place in the search order; 1 is searched first.
    label: s
    plates: [cue]
    deterministic: rank(-validity, over=cue)
  t:
    description: 1 if the search picks the first city, -1 if it picks the second, 0 if no cue differs.
    plates: [pair]
    # Halving the weight at each position lets a cue outweigh all the later ones together.
    deterministic: sign(sum(difference / 2^position, over=cue))
  accuracy:
    deterministic: mean(1 + t * larger, over=pair) / 2
  gamma:
    dist: Beta(1, 1)
  theta:
    plates: [pair]
    deterministic: 0.5 + t * (gamma - 0.5)
  k:
    plates: [pair]
    dist: Bernoulli(theta)
    observed: chose_first
