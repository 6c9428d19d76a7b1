"""The built-in games, each with its rules and its fast method."""
