"""Exact methods for one strongly connected component (SCC) of a system."""
