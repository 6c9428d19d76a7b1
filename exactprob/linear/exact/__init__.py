"""Exact solves of a linear system."""
