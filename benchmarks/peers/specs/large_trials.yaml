name: A thousand psychophysical functions
description: The stimulus is continuous, so trials cannot be pooled into counts.
extends: psycho_hier.yaml
data: large_trials_simulated.csv
