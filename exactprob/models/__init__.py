"""A user's own game: explore its rules, analyse its graph, and ask it questions."""
