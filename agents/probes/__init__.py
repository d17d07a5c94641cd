"""Asking a model a question, also from a chain of thought that is handed back to it."""
