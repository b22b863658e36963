"""Players of Tally Fifteen."""
