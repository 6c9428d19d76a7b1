"""Exact solutions of sparse, diagonally dominant linear systems."""
