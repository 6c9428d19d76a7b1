"""The immutable sparse model of a game, and its graph analysis."""
