"""Policies, prompt strategies, reply parsing and model backends."""
