"""Estimates of time and size, by which methods are chosen and jobs refused."""
