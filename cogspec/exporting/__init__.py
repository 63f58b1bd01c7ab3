"""Writes a model as a script that runs without cogspec."""
