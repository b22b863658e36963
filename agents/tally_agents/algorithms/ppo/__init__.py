"""Proximal policy optimisation with action masks, on sb3-contrib's update."""
