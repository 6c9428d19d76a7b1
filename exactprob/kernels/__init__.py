"""Loops over arrays, written once in plain Python and compiled when a job is large enough."""
