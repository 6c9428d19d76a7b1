"""Rings of integers and polynomials, and real algebraic numbers."""
