"""What every game is built from: types, cards, random numbers, input checks and the batch engine."""
