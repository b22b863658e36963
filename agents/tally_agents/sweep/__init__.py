"""Hyper-parameter searches and many seeds, on Ray Tune. Only `cluster` and `tuning` import Ray."""
