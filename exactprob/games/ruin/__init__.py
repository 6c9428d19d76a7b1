"""Ruin with unequal stakes: the rules, and three ways to solve its banded system."""
