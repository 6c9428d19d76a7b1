"""A Monte Carlo script, and a call of one of its functions, as trees. Nothing here runs them."""
