"""A user's own environment with a rule."""
