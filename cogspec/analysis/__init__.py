"""Fits, their summaries and their files."""
