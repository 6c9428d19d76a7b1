"""States that are tuples of integers, kept in machine words with no Python object for each."""
