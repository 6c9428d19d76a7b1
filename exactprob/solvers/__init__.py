"""A model and a question in, values out."""
