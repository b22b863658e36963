"""How kernels are compiled, cached and run. It knows no game."""
