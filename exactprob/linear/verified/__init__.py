"""Solutions in floats, with proved bounds on their errors."""
