"""Each builder turns one way of describing a game into a model."""
