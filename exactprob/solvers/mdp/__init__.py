"""The best play of a game with choices."""
