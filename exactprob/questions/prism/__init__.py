"""The properties of a PRISM model, put to the solvers."""
