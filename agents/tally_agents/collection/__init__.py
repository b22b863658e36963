"""Records an agent's games as data to learn from, for `tally collect`."""
