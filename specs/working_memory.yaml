name: Mixture model of visual working memory
description: >
  In continuous report, the probed item is either in memory, and reported with von Mises error, or guessed at random.
  Each set size has its own probability of memory and its own precision.
reference: Zhang & Luck (2008), Discrete fixed-resolution representations in visual working memory, Nature
data: data/working_memory_simulated.csv

plates:
  set_size: {index: i}
  trial: {rows: true, within: set_size, index: j}

nodes:
  phi:
    description: The probability that the probed item is in memory.
    plates: [set_size]
    dist: Beta(1, 1)
  kappa:
    description: The concentration of the errors for remembered items.
    plates: [set_size]
    dist: Gamma(2, rate=0.2)
  K:
    description: The expected number of items in memory.
    plates: [set_size]
    deterministic: phi * set_size
  z:
    description: Whether the probed item is in memory.
    plates: [trial]
    dist: Bernoulli(phi)
  e:
    description: The error of the report, in radians.
    plates: [trial]
    dist: VonMises(0, kappa) if z else Uniform(-PI, PI)
    observed: error_degrees * PI / 180
