"""Exact methods for one strongly connected SCC of a system."""
