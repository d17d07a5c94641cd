"""Errors, seeds, text and settings: what every other layer stands on."""
