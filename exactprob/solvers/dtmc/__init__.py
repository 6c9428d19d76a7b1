"""The questions about a game without choices."""
