"""The tables of games and algorithms, and the public functions. Only this layer names the concrete ones."""
