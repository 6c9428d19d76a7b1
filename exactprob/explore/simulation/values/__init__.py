"""Stand-ins for values that a state leaves out, or that are not drawn yet."""
