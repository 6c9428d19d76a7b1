"""Explore the states of a PRISM program."""
