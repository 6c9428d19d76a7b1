"""Contest problems, a user's and the built-in games: ranges, judge text and batches of rows."""
