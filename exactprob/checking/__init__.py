"""Choose cases, run a candidate, compare, shrink and report."""
