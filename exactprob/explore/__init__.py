"""Rules, array rules or a PRISM program in, a model out."""
