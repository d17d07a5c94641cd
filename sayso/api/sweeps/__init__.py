"""A sweep is a grid of runs in one folder."""
