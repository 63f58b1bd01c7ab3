"""BUGS and JAGS models to specs. `translation.py` runs the stages in order."""
