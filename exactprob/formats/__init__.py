"""Text in, a typed tree or a list of edges out. Nothing here explores a state."""
