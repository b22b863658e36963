"""The exact solution of Tally Fifteen, by backward induction. docs/solver.md has the method."""
