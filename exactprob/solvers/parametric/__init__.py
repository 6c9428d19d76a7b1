"""Where the answer to a question with symbols holds."""
