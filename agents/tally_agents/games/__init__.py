"""All that is known of each game, in a folder of its own."""
