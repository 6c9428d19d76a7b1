"""Load a function of a Monte Carlo script, without running the script."""
