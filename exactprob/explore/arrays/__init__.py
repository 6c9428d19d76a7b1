"""Rules that are called on many states at once, as NumPy arrays."""
