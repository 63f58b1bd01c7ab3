"""Recovery studies: data are simulated and refitted many times, and the estimates are held against the truth."""
