"""Exact methods for one strongly connected block of a system."""
