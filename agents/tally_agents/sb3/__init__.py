"""Adapters for users of Stable-Baselines3."""
