"""The run loop. It knows no game and no algorithm."""
