"""Read the PRISM language, and explore its models."""
