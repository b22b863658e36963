"""What the rest is written against: settings, and the `Game`, `Learner` and `Table` interfaces."""
