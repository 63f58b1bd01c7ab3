"""Reports: one HTML file with no scripts, that needs no network."""
