"""Explore a simulation: a state is the program's state just before a draw."""
