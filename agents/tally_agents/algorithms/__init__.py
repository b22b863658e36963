"""Learning algorithms. Each is a `Learner`, and knows no game."""
