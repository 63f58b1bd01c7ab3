name: Shifted Wald response times
description: One subject's response time is the time that noisy evidence takes to reach a boundary, plus a fixed delay.
reference: Lee & Wagenmakers (2010), A Course in Bayesian Graphical Modeling for Cognitive Science, section 17.3
data:
  file: data/lexical_decision_simulated.csv
  where: subject == "S1"

plates:
  trial: {rows: true, index: j}

nodes:
  v:
    description: The drift rate.
    dist: Uniform(0, 10)
  a:
    description: The boundary.
    dist: Uniform(0, 10)
  ter:
    description: The non-decision time, in seconds.
    label: T_{er}
    dist: Uniform(0, 1)
  rt:
    plates: [trial]
    dist: ShiftedWald(drift=v, boundary=a, shift=ter)
    observed: true
