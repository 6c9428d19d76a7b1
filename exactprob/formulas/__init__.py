"""Rational functions, their pieces and roots, and how they are read and printed."""
