"""The same models in JAGS, Stan, PyMC and NumPyro, and what `speed.py` needs to time them."""
