"""Scoring any game that declares a rule. Nothing here knows which game it is."""
