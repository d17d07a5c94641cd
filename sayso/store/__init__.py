"""A run's one file. It knows no game."""
