"""Players of Tens."""
