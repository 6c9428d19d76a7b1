"""A Python function as a list of small steps, between which it can be stopped."""
