"""What users hold and ask: thin faces over the solvers, with no mathematics."""
