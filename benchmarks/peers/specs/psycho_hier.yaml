name: A hierarchical psychophysical function for every subject in the data
extends: ../../../specs/psycho_hier.yaml

plates:
  subject: {index: i}
